"""One session's transcript, wherever it moves."""

import contextlib
import os
from pathlib import Path

from ringdeck.base.files import open_regular
from ringdeck.gauge.evidence import WindowCommand
from ringdeck.sources.claude.transcript.backwards import records_before
from ringdeck.sources.claude.transcript.facts import WindowSet
from ringdeck.sources.claude.transcript.projects import Locator
from ringdeck.sources.claude.transcript.reader import Transcript
from ringdeck.sources.claude.transcript.records import WINDOW_SET


class FollowedTranscript(Transcript):
    def __init__(self, locator: Locator) -> None:
        super().__init__()
        self.locator = locator
        self.path: Path | None = None

    def follow(self) -> None:
        if found := self.locator.newest():
            self.path, stamp = found
            self.error = None
            self.refresh(self.path, stamp)
        elif self.path:
            self.error = "it has been deleted"

    def last_window_command(self) -> WindowCommand | None:
        """Also one further back than `history` reaches. This can be a long search."""
        if self.history.window_command or self.path is None:
            return self.history.window_command
        with contextlib.suppress(OSError), open_regular(self.path) as file:
            for _, record in records_before(file, os.fstat(file.fileno()).st_size, holding=WINDOW_SET):
                if isinstance(fact := record.facts[-1], WindowSet):
                    return fact.command
        return None
