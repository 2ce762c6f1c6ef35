"""The config file: where it is, and what it says as it is edited."""

import logging
import os
from functools import partial
from pathlib import Path

import platformdirs

from ringdeck.base.errors import UsageError
from ringdeck.base.watched import CachedFile
from ringdeck.config.values import Config

log = logging.getLogger(__name__)


class ConfigError(UsageError, ValueError):
    def __init__(self, path: Path | None, cause: str) -> None:
        super().__init__(f"{path}: {cause}")


def default_config_path() -> Path:
    return platformdirs.user_config_path("ringdeck", appauthor=False) / "config.toml"


class ConfigFile:
    """The named file, else RINGDECK_CONFIG, else the default one, which alone may be absent."""

    def __init__(self, named: str | None = None) -> None:
        named = named or os.environ.get("RINGDECK_CONFIG")
        self.path = Path(os.path.abspath(os.path.expanduser(named))) if named else default_config_path()
        self.named_path = str(self.path) if named else None
        self._file = CachedFile(self.path, partial(_parse_lazily, self.path))

    def changed(self) -> bool:
        """Read the file again if it was edited, and return whether the config differs."""
        return self._file.refresh()

    def load(self) -> Config:
        if self._file.error:
            raise ConfigError(self.path, self._file.error)
        if self._file.value is None and self.named_path:
            raise ConfigError(self.path, "there is no such file; `ringdeck config init` writes one")
        return self._file.value or Config()

    def load_or_defaults(self) -> Config:
        """Return the config, or warn and return the defaults, where a typo should stop nothing."""
        try:
            return self.load()
        except ConfigError as error:
            log.warning("Using the defaults. %s", error)
            return Config()


def _parse_lazily(path: Path, content: bytes) -> Config:
    """Parse a config, importing the parser only now: most people have no config to pay for it."""
    from ringdeck.config.parse import parse_config

    return parse_config(content, path)
