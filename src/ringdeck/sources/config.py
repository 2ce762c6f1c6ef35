"""The config file, followed as it is edited. Its font is read with it, and held in memory."""

import contextlib
import logging
import math
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct

from ringdeck.base.errors import OutOfFiles
from ringdeck.base.workers import Worker
from ringdeck.config.file import ConfigError, ConfigFile
from ringdeck.config.values import Config
from ringdeck.model.report import Problem, ProblemKind

if TYPE_CHECKING:
    from ringdeck.draw.typeface import Typeface

log = logging.getLogger(__name__)

_POLL_EVERY = 0.95
# An editor may empty the file, or rename it away, for a moment as it saves.
_EMPTY_FOR = 2.0


class LoadedConfig(Struct, frozen=True):
    config: Config
    typeface: "Typeface | None" = None  # None: the bundled one
    error: str | None = None  # why the file as it is now does not apply


class ConfigSource:
    """Keeps the config current. Over a broken file it keeps the last good one, or at first the defaults."""

    def __init__(self, file: ConfigFile, wake: Callable[[], None], *, draws: bool = True) -> None:
        self._file = file
        self._wake = wake
        self._draws = draws
        self._due = math.inf
        self.loaded = self._load(fallback=LoadedConfig(Config()))
        self._worker = Worker("config", self._poll)
        self._worker.start()

    @property
    def problems(self) -> tuple[Problem, ...]:
        error = self.loaded.error
        return (Problem(ProblemKind.BROKEN_CONFIG, cause=error),) if error else ()

    def close(self) -> None:
        self._worker.stop()

    def _poll(self) -> float:
        with contextlib.suppress(OutOfFiles):  # which is no fault of the config
            self._reload_if_changed(time.monotonic())
        return _POLL_EVERY

    def _reload_if_changed(self, now: float) -> None:
        # The cause of an error may lie outside the file, in a font that is not there yet.
        if tries_again := self.loaded.error and self._due == math.inf:
            self._file = ConfigFile(self._file.named_path)
        if tries_again or self._file.changed():
            self._due = now + (_EMPTY_FOR if self._is_empty() else 0)
        if now < self._due:
            return
        self._due = math.inf
        loaded = self._load(fallback=self.loaded)
        if loaded != self.loaded:
            self.loaded = loaded
            self._wake()
            if loaded.error is None:
                log.info("Applied %s.", loaded.config.path or "the default config")

    def _is_empty(self) -> bool:
        try:
            return os.path.getsize(self._file.path) == 0
        except OSError:
            return True

    def _load(self, fallback: LoadedConfig) -> LoadedConfig:
        try:
            config = self._file.load()
            if not (self._draws and config.font):
                return LoadedConfig(config)
            from ringdeck.draw.typeface import typeface_for  # `status --watch` has no need of Pillow

            return LoadedConfig(config, typeface_for(config))
        except ConfigError as error:
            return LoadedConfig(fallback.config, fallback.typeface, str(error))
