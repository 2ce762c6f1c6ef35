"""The files of one session id. `/clear`, `/branch` and `/resume` give a process another."""

from functools import partial
from pathlib import Path

from ringdeck.base.decode import decode
from ringdeck.base.watched import CachedFile
from ringdeck.gauge.evidence import History, ModSnapshot, Snapshot, StatusLineSnapshot
from ringdeck.model.reading import Note
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.transcript.projects import Projects, TranscriptLocator
from ringdeck.sources.claude.transcript.reader import Transcript
from ringdeck.state.snapshots import mod_snapshot_path, snapshot_path


class FollowedTranscript(Transcript):
    """Reads one session's transcript, wherever it moves."""

    def __init__(self, locator: TranscriptLocator) -> None:
        super().__init__()
        self.locator = locator

    def find_and_refresh(self) -> None:
        if found := self.locator.newest_copy():
            self.refresh(*found)
        elif self.path:
            self.error = "it has been deleted"


class Conversation:
    """Follows the transcript and the snapshots of one session id."""

    def __init__(self, projects: Projects, entry: Entry, given: Path | None, copied_id: str | None) -> None:
        """A fork, or a session moved to the background, has only `copied_id`'s transcript until prompted."""
        self.transcript = FollowedTranscript(TranscriptLocator(projects, entry.session_id, entry.cwd, given))
        self.transcript.find_and_refresh()
        self.snapshots = SessionSnapshots(entry)
        # The newest reply came while another process had the session too, and may be that one's.
        self.disputed = False
        self._original: FollowedTranscript | None = None
        self._copied: History | None = None
        if copied_id and not self._has_own_history:
            self._original = FollowedTranscript(TranscriptLocator(projects, copied_id, entry.cwd, None))

    def refresh(self, entry: Entry, shared: bool) -> None:
        replied_at = self.transcript.history.replied_at
        self.transcript.locator.expect_in(entry.cwd)
        self.transcript.find_and_refresh()
        if self.transcript.history.replied_at != replied_at:
            self.disputed = shared
        if self._has_own_history:
            self._original = self._copied = None
        elif self._original:
            self._read_original(self._original, entry)
        self.snapshots.refresh()

    def _read_original(self, original: FollowedTranscript, entry: Entry) -> None:
        """Take the history of the session that this one copies, unless it has gone on since."""
        original.find_and_refresh()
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
    def read_failure(self) -> str | None:
        return self.transcript.error or self.transcript.unreadable_reason

    @property
    def paths(self) -> list[Path]:
        transcripts = filter(None, [self.transcript, self._original])
        places = (place for transcript in transcripts for place in transcript.locator.places.values())
        return [*places, *self.snapshots.paths]

    def why_unreadable(self, entry: Entry) -> Note | None:
        """Return why the transcript gives nothing, if that is not for lack of a reply."""
        if self.read_failure:
            return Note.UNREADABLE
        has_had_a_turn = entry.prompted_at and entry.status in ("idle", "shell")
        return Note.NO_TRANSCRIPT if has_had_a_turn and self.transcript.path is None else None


class SessionSnapshots:
    """The snapshots that the mod and the status line last saved for one session of one process."""

    def __init__(self, entry: Entry) -> None:
        self._session_id = entry.session_id
        self._started = (entry.started_at or 0) / 1000
        self._mod = CachedFile(mod_snapshot_path(entry.pid), partial(decode, shape=ModSnapshot))
        self._status_line = [
            CachedFile(snapshot_path(entry.session_id, pid), partial(decode, shape=StatusLineSnapshot))
            for pid in dict.fromkeys([entry.pid, None])
        ]

    @property
    def paths(self) -> list[Path]:
        # Each path costs an idle poll. A status line keeps to one name, which has the pid where mods run.
        in_use = [file for file in self._status_line if self._is_recent(file.value)]
        files = in_use or (self._status_line[:1] if self._mod.value else self._status_line)
        return [self._mod.path, *(file.path for file in files)]

    def refresh(self) -> None:
        self._mod.refresh()
        for file in self._status_line:
            file.refresh()

    def of_mod(self) -> ModSnapshot | None:
        """Return the mod's snapshot, unless it is of another session or an earlier process."""
        saved = self._mod.value
        return saved if saved and saved.session_id == self._session_id and self._is_recent(saved) else None

    def of_status_line(self, shared: bool) -> StatusLineSnapshot | None:
        """Return this process's newest snapshot. In a shared session, one with no pid may be the other's."""
        saved = (file.value for file in (self._status_line[:1] if shared else self._status_line))
        current = (snapshot for snapshot in saved if snapshot and self._is_recent(snapshot))
        return max(current, key=lambda snapshot: snapshot.saved_at, default=None)

    def _is_recent(self, snapshot: Snapshot | None) -> bool:
        return snapshot is not None and snapshot.saved_at >= self._started
