"""Every source that the config asks for, as one Report."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from ringdeck.config.ssh import IS_FAR_SIDE
from ringdeck.config.values import Config, Remote
from ringdeck.model.report import MAX_SESSIONS, Report
from ringdeck.sources.claude.folders import own_claude_dir
from ringdeck.sources.claude.source import ClaudeFolder
from ringdeck.sources.claude.tidier import SnapshotCleaner
from ringdeck.sources.remote.link import Link
from ringdeck.sources.source import Source, too_many


class Monitor:
    """Only `settled` waits for anything. The rest touch no file, process or lock, and are for one thread."""

    def __init__(self, config: Config, wake: Callable[[], None] | None = None) -> None:
        """`wake` is called, from any thread, when there is a new report."""
        self.folders: dict[Path, ClaudeFolder] = {}
        self.links: dict[Remote, Link] = {}
        self._wake = wake
        self._tidier = SnapshotCleaner()
        self._config: Config | None = None
        self._parts: list[Report] = []
        self._report = Report(has_listed=False)
        self.configure(config)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._tidier.close()
        for source in self._sources:
            source.close()

    @property
    def _sources(self) -> list[Source]:
        return [*self._local_sources, *self.links.values()]

    @property
    def _local_sources(self) -> list[Source]:
        return list(self.folders.values())

    def configure(self, config: Config) -> None:
        """Sources that the new config still names carry on undisturbed."""
        if config is self._config:
            return
        self._config = config
        before = self._sources
        for folder in self.folders.values():
            folder.configure(config)
        own = own_claude_dir()
        self.folders = {
            path: self.folders.get(path) or ClaudeFolder(path, config, self._wake, is_extra=path != own)
            for path in dict.fromkeys([own, *(extra.absolute() for extra in config.claude_dirs)])
        }
        remotes = () if IS_FAR_SIDE in os.environ else dict.fromkeys(config.remotes)
        self.links = {remote: self.links.get(remote) or Link(remote, self._wake) for remote in remotes}
        for source in before:
            if source not in self._sources:
                source.close()

    def report(self, now: float) -> Report:
        """The same object while nothing changes. Call it when woken, and every few seconds."""
        self._drop_aliases()
        self._tidier.offer({path: folder.view.roll for path, folder in self.folders.items()})
        parts = [source.report(now) for source in self._sources]
        if parts != self._parts:
            self._parts = parts
            if (report := _merged(parts)) != self._report:
                self._report = report
        return self._report

    def settled(self, *, remotes: bool = True) -> Report:
        """For a command that runs once: the report when each source has answered, or has failed to."""
        for source in self._sources if remotes else self._local_sources:
            source.settle()
        self.report(time.monotonic())
        self._tidier.settle()
        return self._report

    def _drop_aliases(self) -> None:
        """Two paths can lead to one folder, and only its own threads may ask the disk."""
        seen = set()
        for path, folder in list(self.folders.items()):
            if roll := folder.view.roll:
                if roll.real_path in seen:
                    self.folders.pop(path).close()
                seen.add(roll.real_path)


def _merged(parts: Sequence[Report]) -> Report:
    sessions = [session for part in parts for session in part.sessions]
    # If two folders list one process, the one that holds its registry file knows more.
    registered = {session.key: session for session in sessions if session.entrypoint}
    unique = list(({session.key: session for session in sessions} | registered).values())
    problems = [problem for part in parts for problem in part.problems]
    return Report(
        sessions=tuple(unique[:MAX_SESSIONS]),
        problems=tuple(dict.fromkeys([*problems, *too_many(len(unique) - MAX_SESSIONS)])),
        usage=tuple(usage for part in parts for usage in part.usage),
        has_listed=all(part.has_listed for part in parts),
    )
