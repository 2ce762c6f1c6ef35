"""A mark says what you have seen of one session. It holds only times, in Unix seconds."""

from collections.abc import Mapping

from msgspec import Struct

from ringdeck.model.session import Session

# An earlier call can come back, as a finished turn does after a monitor's event.
_CALLS_KEPT = 4


class Mark(Struct, frozen=True, omit_defaults=True):
    """Holds what you have seen of a session. Marks from several ringdecks can be joined in any order."""

    seen_at: float = 0
    seen_calls: tuple[float, ...] = ()  # each by its own time, the latest seen first
    # A call with no time of its own, such as a red ring, is seen until it ends. These go by its reason.
    undated_seen_at: Mapping[str, float] = {}
    undated_ended_at: Mapping[str, float] = {}
    # A turn that finished while a ringdeck ran, which those that start later could not know.
    noticed_turn: float = 0

    @property
    def changed_at(self) -> float:
        return max(self.seen_at, self.noticed_turn, *self.undated_seen_at.values())

    def joined_with(self, other: "Mark") -> "Mark":
        earlier, later = sorted([self, other], key=lambda mark: (mark.seen_at, mark.seen_calls))
        return Mark(
            later.seen_at,
            tuple(dict.fromkeys([*later.seen_calls, *earlier.seen_calls]))[:_CALLS_KEPT],
            _latest_of(self.undated_seen_at, other.undated_seen_at),
            _latest_of(self.undated_ended_at, other.undated_ended_at),
            max(self.noticed_turn, other.noticed_turn),
        )


def _latest_of(times: Mapping[str, float], others: Mapping[str, float]) -> dict[str, float]:
    return {name: max(times.get(name, 0), others.get(name, 0)) for name in (*times, *others)}


def mark_id(session: Session) -> str:
    """Return the id under which a session's mark is kept. Two processes may have one conversation open."""
    pid = None if session.is_thread else session.pid
    return f"{session.reading.session_id}.{pid or 0}@{session.host or ''}"
