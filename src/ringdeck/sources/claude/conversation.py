"""The files that belong to one session id. `/clear`, `/branch` and `/resume` give a process another."""

from pathlib import Path

from ringdeck.gauge.evidence import History
from ringdeck.model.notes import Note
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.statusline.snapshots import SessionSnapshot
from ringdeck.sources.claude.transcript.followed import FollowedTranscript
from ringdeck.sources.claude.transcript.projects import Locator, Projects


class Conversation:
    def __init__(self, projects: Projects, entry: Entry, given: Path | None, copied_id: str | None) -> None:
        """A fork, or a session moved to the background, has only `copied_id`'s transcript until prompted."""
        self.transcript = FollowedTranscript(Locator(projects, entry.session_id, entry.cwd, given))
        self.transcript.follow()
        self.snapshot = SessionSnapshot(entry)
        # The newest reply came while another process had the session too, and may be that one's.
        self.disputed = False
        self._original: FollowedTranscript | None = None
        self._copied: History | None = None
        if copied_id and not self._has_own_history:
            self._original = FollowedTranscript(Locator(projects, copied_id, entry.cwd, None))

    def refresh(self, entry: Entry, shared: bool) -> None:
        replied_at = self.transcript.history.replied_at
        self.transcript.locator.expect(entry.cwd)
        self.transcript.follow()
        if self.transcript.history.replied_at != replied_at:
            self.disputed = shared
        if self._has_own_history:
            self._original = self._copied = None
        elif self._original:
            self._read_original(self._original, entry)
        self.snapshot.refresh()

    def _read_original(self, original: FollowedTranscript, entry: Entry) -> None:
        """What was added to it after the copy was taken is not this session's."""
        original.follow()
        is_older = original.history.latest_at * 1000 <= (entry.started_at or 0)
        if is_older or original.activity.continued_in == entry.session_id:
            self._copied = original.history

    @property
    def _has_own_history(self) -> bool:
        return self.transcript.history.model is not None or self.transcript.history.compacted_at is not None

    @property
    def is_copy(self) -> bool:
        return self._copied is not None

    @property
    def history(self) -> History:
        return History() if self.transcript.error else self._copied or self.transcript.history

    @property
    def failure(self) -> str | None:
        return self.transcript.error or self.transcript.unreadable_reason

    @property
    def paths(self) -> list[Path]:
        transcripts = filter(None, [self.transcript, self._original])
        places = (place for transcript in transcripts for place in transcript.locator.places.values())
        return [*places, *self.snapshot.paths]

    def lack(self, entry: Entry) -> Note | None:
        """Why the transcript gives nothing, if that is not for lack of a reply."""
        if self.failure:
            return Note.UNREADABLE
        has_had_a_turn = entry.prompted_at and entry.status in ("idle", "shell")
        return Note.NO_TRANSCRIPT if has_had_a_turn and self.transcript.path is None else None
