"""The lock, as the loop sees it. One that is known stays until the same detector says that it has ended."""

import contextlib
import logging
import sys
import threading
from collections.abc import Callable
from functools import partial

from ringdeck.base.deadline import CallTimeout, call_with_timeout
from ringdeck.base.errors import UserError
from ringdeck.base.workers import Worker

if sys.platform == "linux":
    from ringdeck.sources.lock.linux import locker, logind, screen_saver

    DETECTORS = {"logind": logind, "the screen saver": screen_saver, "a known locker on PATH": locker}
else:
    from ringdeck.sources.lock.native import macos, windows

    DETECTORS = {"Windows": windows} if sys.platform == "win32" else {"macOS": macos}

log = logging.getLogger(__name__)

REPLY_WITHIN = 1.0  # half of the time in which a command must begin
ASK_AGAIN_AFTER = 2.0
_LOOK_FOR_ABSENT_EVERY = 60.0


def ask_afresh(name: str) -> bool | None:
    """Return one detector's answer as of now, or raise UserError, which is CallTimeout if it hangs."""
    return call_with_timeout(name, lambda: next(DETECTORS[name](), None), REPLY_WITHIN)


class ScreenLock:
    """Follows each detector on a thread of its own, which alone sets that detector's answer."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._answers: dict[str, bool | None] = dict.fromkeys(DETECTORS)
        for name in DETECTORS:  # here, so that the names never show on a screen that is locked already
            with contextlib.suppress(UserError):
                self._answers[name] = ask_afresh(name)
        self._workers = [Worker(name, partial(self._follow, name)) for name in DETECTORS]
        for worker in self._workers:
            worker.start()

    @property
    def is_locked(self) -> bool:
        return any(self._answers.values())

    def if_still_unlocked(self, act: Callable[[], None]) -> None:
        """Ask every detector afresh, on a new thread, and act there unless one objects or does not reply."""

        def ask_and_act() -> None:
            if objector := next(filter(self._objects, DETECTORS), None):
                log.warning("The press was refused: %s does not say that the screen is unlocked.", objector)
            else:
                act()

        threading.Thread(target=ask_and_act, name="lock check", daemon=True).start()

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()

    def _objects(self, name: str) -> bool:
        try:
            return bool(ask_afresh(name) or self._answers[name])
        except CallTimeout:
            return True
        except UserError:
            return self._answers[name] is not None  # else this desktop does not have it

    def _follow(self, name: str) -> float:
        with contextlib.suppress(UserError):
            for answer in DETECTORS[name]():
                if answer not in (None, self._answers[name]):
                    self._answers[name] = answer
                    self._wake()
        return _LOOK_FOR_ABSENT_EVERY if self._answers[name] is None else ASK_AGAIN_AFTER
