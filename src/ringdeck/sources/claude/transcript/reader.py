"""Reads the end of a transcript, and from then on only what is appended."""

import os
import zlib
from functools import reduce
from io import BufferedReader
from pathlib import Path

from msgspec.structs import replace

from ringdeck.base.errors import reason
from ringdeck.base.files import MB, open_regular
from ringdeck.base.watched import Stamp, stamp_of
from ringdeck.gauge.evidence import History
from ringdeck.sources.claude.transcript.activity import Activity, advance_activity
from ringdeck.sources.claude.transcript.backwards import (
    LONGEST_LINE,
    LOOK_BACK,
    line_starts,
    read_between,
    records_before,
)
from ringdeck.sources.claude.transcript.facts import Compaction, Prompt, Record, Reply, TemporaryModel
from ringdeck.sources.claude.transcript.history import advance_history
from ringdeck.sources.claude.transcript.opening import first_records
from ringdeck.sources.claude.transcript.records import record_of
from ringdeck.sources.claude.transcript.repeats import Repeats

# Read beyond the newest reply, for the marker and for the compaction that makes it a repeat.
BEYOND_REPLY = MB
_SEAM = 4096


class _Pass:
    """One way through a file. Its whole lines end at `offset`."""

    def __init__(self, offset: int = 0, history: History | None = None) -> None:
        self.offset = offset
        self.history = history or History()
        self.activity = Activity()
        self.met_damage = False
        self._repeats = Repeats()
        self._seam = 0

    def fits(self, file: BufferedReader) -> bool:
        """False if the file was rewritten in place."""
        return self.offset > 0 and self._seam == self._checksum(file)

    def read_on(self, file: BufferedReader, size: int) -> Record | None:
        """Returns the record of a last line that has no line end yet. That line is read again next time."""
        unfinished = None
        file.seek(self.offset)
        while self.offset < size and (line := file.readline(LONGEST_LINE + 1)):
            if len(line) <= LONGEST_LINE and not line.endswith(b"\n"):
                unfinished = self._decode(line, whole=False)
                break
            record = self._decode(line, whole=True) if len(line) <= LONGEST_LINE else None
            if record and not self._repeats.is_repeat(record, file, self.offset):
                self.history = advance_history(self.history, record)
                self.activity = advance_activity(self.activity, record)
            self.offset += len(line)
            file.seek(self.offset)
        self._seam = self._checksum(file)
        return None if unfinished is None or self._repeats.has_seen(unfinished) else unfinished

    def _decode(self, line: bytes, whole: bool) -> Record | None:
        try:
            return record_of(line)
        except ValueError:
            self.met_damage |= whole
            return None

    def _checksum(self, file: BufferedReader) -> int:
        return zlib.crc32(read_between(file, max(0, self.offset - _SEAM), self.offset))


class Transcript:
    """`history` and `activity` are as of the last `refresh`; `error` says why it could not be read then."""

    def __init__(self) -> None:
        self.history = History()
        self.activity = Activity()
        self.error: str | None = None
        self._stamp: Stamp | None = None
        self._pass = _Pass()
        self._gave_up = False

    @property
    def unreadable_reason(self) -> str | None:
        """Why a readable file gives no reading, if that is not for lack of a reply."""
        if self.history.model or self.history.compacted_at is not None:
            return None
        if self._gave_up:
            return f"no reply in its last {LOOK_BACK // MB} MB"
        return "its lines are not Claude Code's records" if self._pass.met_damage else None

    def refresh(self, path: Path, stamp: Stamp) -> None:
        if stamp == self._stamp:
            return
        try:
            with open_regular(path) as file:
                self._stamp = self._read(path, file)
            self.error = None
        except OSError as error:
            self._stamp = None
            self.error = reason(error)

    def forget_last_turn(self) -> None:
        """For a session that a process has just taken up: its old turn has not just finished."""
        self.activity = self._pass.activity = replace(self.activity, finished_at=None)

    def _read(self, path: Path, file: BufferedReader) -> Stamp:
        status = os.fstat(file.fileno())
        if not self._was_appended_to(file, status):
            start = _where_to_start(file, status.st_size)
            self._gave_up = start is None and status.st_size > LOOK_BACK
            self._pass = _pass_from(path, file, status.st_size if self._gave_up else start or 0)
        unfinished = self._pass.read_on(file, status.st_size)
        self.history = self._pass.history
        self.activity = self._pass.activity
        if unfinished:
            self.history = advance_history(self.history, unfinished)
            self.activity = advance_activity(self.activity, unfinished)
        return stamp_of(status)

    def _was_appended_to(self, file: BufferedReader, status: os.stat_result) -> bool:
        if self._stamp is None:
            return False
        inode, size, *_ = self._stamp
        return status.st_ino == inode and 0 < status.st_size - size <= LOOK_BACK and self._pass.fits(file)


def _where_to_start(file: BufferedReader, size: int) -> int | None:
    """Some way before the newest reply of a turn that was not lent. None if there is no reply at all."""
    start = None
    unlent_reply = None  # the newest in the turn at hand, as far as that has been walked
    for offset, record in records_before(file, size):
        if record.tells(TemporaryModel):
            unlent_reply = None
            start = start and offset
        elif unlent_reply is None and record.tells(Reply, Compaction):
            unlent_reply = start = offset
        elif unlent_reply is not None and record.tells(Prompt):
            break
    return start and max(0, start - BEYOND_REPLY)


def _pass_from(path: Path, file: BufferedReader, offset: int) -> _Pass:
    """Of all that is skipped, the first reply still bears on the window."""
    if offset == 0:
        return _Pass()
    opening = reduce(advance_history, first_records(path), History())
    line_start = next(line_starts(file, offset), offset)
    return _Pass(line_start, History(least_tokens=opening.least_tokens, asked=opening.asked))
