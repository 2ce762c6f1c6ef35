"""After a compaction, old records can be appended again, with their old uuids and timestamps."""

from collections import deque
from io import BufferedReader

from ringdeck.sources.claude.transcript.backwards import records_before
from ringdeck.sources.claude.transcript.facts import Compaction, Record, Reply

_REMEMBERED = 256


class Repeats:
    """A repeat is known by its uuid. An old timestamp only raises the question: clocks get set back."""

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=_REMEMBERED)
        self._compacted_at = 0.0
        self._in_a_run = False

    def has_seen(self, record: Record) -> bool:
        return record.uuid is not None and hash(record.uuid) in self._recent

    def is_repeat(self, record: Record, file: BufferedReader, offset: int) -> bool:
        """Call it once for each record, in order. It may move the file's position."""
        if self.has_seen(record):
            return True
        if record.at is None:
            return False
        if record.at >= self._compacted_at:
            self._in_a_run = False
        elif not self._in_a_run and record.tells(Reply, Compaction):
            # One search settles it for all that follow.
            self._in_a_run = _stands_before(record, file, offset)
            if not self._in_a_run:
                self._compacted_at = 0.0
        if not self._in_a_run:
            self._remember(record)
        return self._in_a_run

    def _remember(self, record: Record) -> None:
        if record.tells(Compaction):
            self._compacted_at = record.at or 0.0
        if record.uuid is not None:
            self._recent.append(hash(record.uuid))


def _stands_before(record: Record, file: BufferedReader, offset: int) -> bool:
    if record.uuid is None:
        return True  # there is only the timestamp to go by
    return any(earlier.uuid == record.uuid for _, earlier in records_before(file, offset, record.uuid))
