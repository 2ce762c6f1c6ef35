"""The config file, followed as it is edited. Its font is read with it, and held in memory."""

import logging
import math
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct

from ringdeck.base.sentry import Post
from ringdeck.base.watched import ChangeDetector
from ringdeck.base.workers import Worker
from ringdeck.config.file import ConfigError, ConfigFile
from ringdeck.config.values import Config
from ringdeck.model.problems import Problem, ProblemKind

if TYPE_CHECKING:
    from ringdeck.draw.typeface import Typeface

log = logging.getLogger(__name__)

_POLL = 0.4
# An editor may empty the file, or rename it away, for a moment as it saves.
_EMPTY_FOR = 2.0


class Loaded(Struct, frozen=True):
    config: Config
    typeface: "Typeface | None" = None  # None: the bundled one
    error: str | None = None  # why the file as it is now does not apply


class ConfigSource:
    """Over a broken file it keeps the last good config, or at the start the defaults."""

    def __init__(self, file: ConfigFile, wake: Callable[[], None], *, draws: bool = True) -> None:
        self._file = file
        self._wake = wake
        self._draws = draws
        self._due = math.inf
        self._detector = ChangeDetector()  # for the sentry, which must read nothing
        self._detector.watch([file.path])
        self.loaded = self._load(fallback=Loaded(Config()))
        self._worker = Worker("config", self._follow)
        self._post = Post(self._worker.wake)
        self._worker.start()

    @property
    def config(self) -> Config:
        return self.loaded.config

    @property
    def problems(self) -> tuple[Problem, ...]:
        error = self.loaded.error
        return (Problem(ProblemKind.BROKEN_CONFIG, cause=error),) if error else ()

    def close(self) -> None:
        self._worker.stop()
        self._post.take_back()

    def _follow(self) -> float:
        now = time.monotonic()
        self._detector.has_changed(now)
        # The cause of an error may lie outside the file, in a font that is not there yet.
        if tries_again := self.loaded.error and self._due == math.inf:
            self._file = ConfigFile(str(self._file.path) if self._file.named_path else None)
        if tries_again or self._file.changed():
            self._due = now + (_EMPTY_FOR if self._is_empty() else 0)
        if now >= self._due:
            self._due = math.inf
            self._publish(self._load(fallback=self.loaded))
        stamps = self._detector.stamps
        is_calm = self._detector.is_settled and self._due == math.inf and not self.loaded.error
        return math.inf if is_calm and self._post.hand_over(lambda _: stamps.differ()) else _POLL

    def _is_empty(self) -> bool:
        try:
            return os.path.getsize(self._file.path) == 0
        except OSError:
            return True

    def _load(self, fallback: Loaded) -> Loaded:
        try:
            config = self._file.load()
            if not (self._draws and config.font):
                return Loaded(config)
            from ringdeck.draw.typeface import typeface_for  # `status --watch` has no need of Pillow

            return Loaded(config, typeface_for(config))
        except ConfigError as error:
            return Loaded(fallback.config, fallback.typeface, str(error))

    def _publish(self, loaded: Loaded) -> None:
        if loaded != self.loaded:
            self.loaded = loaded
            self._wake()
            if loaded.error is None:
                log.info("Applied %s.", loaded.config.path or "the default config")
