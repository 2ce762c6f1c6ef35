"""What Codex's home folder tells beside its live threads: their titles, and the last plan usage on record."""

import contextlib
import heapq
import os
from pathlib import Path

from msgspec import Struct

from ringdeck.base.decode import decode
from ringdeck.base.files import MB, read_small
from ringdeck.model.report import Usage
from ringdeck.polling.follower import Follower
from ringdeck.sources.codex.rollout import RolloutFollower

_ROLLOUTS_TRIED = 5
_DAYS_TRIED = 31


class _IndexLine(Struct):
    id: str
    thread_name: str


class Home(Struct, frozen=True):
    # By thread. A name that the user gave looks the same as one that Codex drew from the conversation.
    titles: dict[str, str] = {}
    usage: Usage | None = None  # from before this ringdeck started


class HomeFollower(Follower[Home]):
    def __init__(self, folder: Path) -> None:
        super().__init__(str(folder))
        self._folder = folder
        self._index = folder / "session_index.jsonl"

    def paths(self) -> list[Path]:
        return [self._index]

    def read(self, now: float) -> Home:
        titles = {}
        with contextlib.suppress(FileNotFoundError):
            for line in read_small(self._index, 32 * MB).splitlines():
                with contextlib.suppress(ValueError):
                    named = decode(line, _IndexLine)
                    titles[named.id] = named.thread_name
        return Home(titles, self.value.usage if self.value else self._last_usage())

    def _last_usage(self) -> Usage | None:
        """Return the usage in the rollouts that were written last. One with no reply has none."""
        days = heapq.nlargest(_DAYS_TRIED, self._folder.glob("sessions/*/*/*"))
        rollouts = (path for day in days for path in day.glob("rollout-*.jsonl"))
        with contextlib.suppress(OSError):
            for path in heapq.nlargest(_ROLLOUTS_TRIED, rollouts, key=os.path.getmtime):
                if usage := RolloutFollower(path).read(0).usage:
                    return usage
        return None
