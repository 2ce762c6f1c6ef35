"""A transcript, of which only the end is read, and from then on only what is appended."""

import contextlib
import os
from collections import deque
from collections.abc import Iterator
from functools import reduce
from io import BufferedReader
from pathlib import Path

from msgspec.structs import replace

from ringdeck.base.errors import reason
from ringdeck.base.files import MB, open_regular
from ringdeck.base.jsonl import LOOK_BACK, LineCursor, first_lines, line_starts, lines_before
from ringdeck.base.watched import Stamp, stamp_of
from ringdeck.gauge.evidence import History, WindowCommand
from ringdeck.sources.claude.transcript import facts
from ringdeck.sources.claude.transcript.activity import Activity, advance_activity
from ringdeck.sources.claude.transcript.facts import Record
from ringdeck.sources.claude.transcript.history import advance_history
from ringdeck.sources.claude.transcript.records import WINDOW_SET, record_of

# Read beyond the newest reply, for the marker and for the compaction that makes it a repeat.
BEYOND_REPLY = MB
_UUIDS_KEPT = 256


class Transcript:
    """What a transcript said at the last `refresh`, or in `error` why it could not be read then."""

    def __init__(self) -> None:
        self.path: Path | None = None
        self.history = History()
        self.activity = Activity()
        self.error: str | None = None
        self._stamp: Stamp | None = None
        self._progress = _Progress()
        self._gave_up = False

    @property
    def unreadable_reason(self) -> str | None:
        """Return why a readable file gives no reading, if that is not for lack of a reply."""
        if self.history.model or self.history.compacted_at is not None:
            return None
        if self._gave_up:
            return f"no reply in its last {LOOK_BACK // MB} MB"
        return "its lines are not Claude Code's records" if self._progress.met_damage else None

    def refresh(self, path: Path, stamp: Stamp) -> None:
        """Read what is new in the file, unless its stamp is the same as last time."""
        self.path = path
        if stamp == self._stamp and not self.error:
            return
        try:
            with open_regular(path) as file:
                status = os.fstat(file.fileno())
                self._read_new_lines(path, file, status.st_size)
            self._stamp = stamp_of(status)
            self.error = None
        except OSError as error:
            self.error = reason(error)

    def forget_last_turn(self) -> None:
        """Forget that a turn has finished, for a process that has only just taken the session up."""
        self.activity = self._progress.activity = replace(self.activity, finished_at=None)

    def last_window_command(self) -> WindowCommand | None:
        """Return the newest `/autocompact`, even from far back. This can be a long search."""
        if self.history.window_command or self.path is None:
            return self.history.window_command
        with contextlib.suppress(OSError), open_regular(self.path) as file:
            for _, record in _records_before(file, os.fstat(file.fileno()).st_size, holding=WINDOW_SET):
                if isinstance(fact := record.facts[-1], facts.WindowSet):
                    return fact.command
        return None

    def _read_new_lines(self, path: Path, file: BufferedReader, size: int) -> None:
        if not self._progress.cursor.can_go_on(file, size):
            start = _where_to_start(file, size)
            self._gave_up = start is None and size > LOOK_BACK
            self._progress = _start_at(path, file, size if self._gave_up else start or 0)
        unfinished = self._progress.read_on(file, size)
        self.history = self._progress.history
        self.activity = self._progress.activity
        if unfinished:
            self.history = advance_history(self.history, unfinished)
            self.activity = advance_activity(self.activity, unfinished)


class _Progress:
    """How far a transcript has been read, and what its whole lines have said up to there."""

    def __init__(self, offset: int = 0, history: History | None = None) -> None:
        self.cursor = LineCursor(offset)
        self.history = history or History()
        self.activity = Activity()
        self.met_damage = False
        self._repeats = _RepeatDetector()

    def read_on(self, file: BufferedReader, size: int) -> Record | None:
        """Take in the new whole lines, and return the record of a last one that has no line end yet."""
        for offset, line in self.cursor.new_lines(file, size):
            try:
                record = record_of(line)
            except ValueError:
                self.met_damage = True
                continue
            if record and not self._repeats.is_repeat(record, file, offset):
                self.history = advance_history(self.history, record)
                self.activity = advance_activity(self.activity, record)
        unfinished = _parse_record_or_none(self.cursor.unfinished)
        return None if unfinished is None or self._repeats.has_seen(unfinished) else unfinished


class _RepeatDetector:
    """Recognises old records that are appended again after a compaction, with their uuids and times.

    An old time only raises the question, since clocks get set back. The uuid answers it.
    """

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=_UUIDS_KEPT)
        self._compacted_at = 0.0
        self._is_among_repeats = False

    def has_seen(self, record: Record) -> bool:
        return record.uuid is not None and hash(record.uuid) in self._recent

    def is_repeat(self, record: Record, file: BufferedReader, offset: int) -> bool:
        """Say whether the file had this record before. Call it once for each record, in order."""
        if self.has_seen(record):
            return True
        if record.at is None:
            return False
        if record.at >= self._compacted_at:
            self._is_among_repeats = False
        elif not self._is_among_repeats and record.has_fact(facts.Reply, facts.Compaction):
            # One search decides it for all that follow.
            self._is_among_repeats = _uuid_occurs_earlier(record, file, offset)
            if not self._is_among_repeats:
                self._compacted_at = 0.0
        if self._is_among_repeats:
            return True
        if record.has_fact(facts.Compaction):
            self._compacted_at = record.at
        if record.uuid is not None:
            self._recent.append(hash(record.uuid))
        return False


def first_records(path: Path) -> Iterator[Record]:
    """Yield a transcript's records up to and including its first reply."""
    for record in filter(None, map(_parse_record_or_none, first_lines(path))):
        yield record
        if record.has_fact(facts.Reply):
            return


def _records_before(file: BufferedReader, end: int, holding: str = "") -> Iterator[tuple[int, Record]]:
    """Yield the records before an offset, newest first. Only lines that hold the given text are decoded."""
    text = holding.encode()
    for offset, line in lines_before(file, end):
        if text in line and (record := _parse_record_or_none(line)):
            yield offset, record


def _parse_record_or_none(line: bytes) -> Record | None:
    try:
        return record_of(line)
    except ValueError:
        return None


def _uuid_occurs_earlier(record: Record, file: BufferedReader, offset: int) -> bool:
    if record.uuid is None:
        return True  # there is only the time to go by
    return any(earlier.uuid == record.uuid for _, earlier in _records_before(file, offset, record.uuid))


def _where_to_start(file: BufferedReader, size: int) -> int | None:
    """Return an offset some way before the newest reply of the session's own model, or None with no reply."""
    start = None
    has_own_reply = False  # in the turn at hand, as far back as that has been walked
    for offset, record in _records_before(file, size):
        if record.has_fact(facts.TemporaryModel):
            has_own_reply = False
            if start is not None:
                start = offset
        elif not has_own_reply and record.has_fact(facts.Reply, facts.Compaction):
            has_own_reply = True
            start = offset
        elif has_own_reply and record.has_fact(facts.Prompt):
            break
    return None if start is None else max(0, start - BEYOND_REPLY)


def _start_at(path: Path, file: BufferedReader, offset: int) -> _Progress:
    """Begin reading at an offset. Of all that is skipped, the first reply still bears on the window."""
    if offset == 0:
        return _Progress()
    opening = reduce(advance_history, first_records(path), History())
    line_start = next(line_starts(file, offset), offset)
    return _Progress(line_start, History(least_tokens=opening.least_tokens, asked=opening.asked))
