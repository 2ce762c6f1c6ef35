"""Marks record what you have seen of each session, as ids and Unix seconds. Nothing draws them."""

from collections.abc import Mapping

from msgspec import Struct, field

from ringdeck.model.session import Session

# An earlier need can come back, as a finished turn does after a monitor's event.
_NEEDS_KEPT = 4


class Mark(Struct, frozen=True, omit_defaults=True):
    """What you have seen of a session. Marks join in any order. Each `name` is a key in seen.json."""

    seen_at: float = field(name="seen_at", default=0)
    # Each need by its own time, the latest seen first.
    seen_needs: tuple[float, ...] = field(name="seen_calls", default=())
    # A need with no time of its own, such as a red ring, is seen until it ends. These go by its reason.
    undated_seen_at: Mapping[str, float] = field(name="undated_seen_at", default={})
    undated_ended_at: Mapping[str, float] = field(name="undated_ended_at", default={})
    # A turn that finished while a ringdeck ran, which those that start later could not know.
    noticed_turn: float = field(name="noticed_turn", default=0)
    # When a press last failed, by the reason of the need that it was for. That takes back `seen_at`.
    missed_at: Mapping[str, float] = field(name="missed_at", default={})

    @property
    def changed_at(self) -> float:
        return max(self.seen_at, self.noticed_turn, *self.undated_seen_at.values())

    def joined_with(self, other: "Mark") -> "Mark":
        earlier, later = sorted([self, other], key=lambda mark: (mark.seen_at, mark.seen_needs))
        return Mark(
            later.seen_at,
            tuple(dict.fromkeys([*later.seen_needs, *earlier.seen_needs]))[:_NEEDS_KEPT],
            _latest_of(self.undated_seen_at, other.undated_seen_at),
            _latest_of(self.undated_ended_at, other.undated_ended_at),
            max(self.noticed_turn, other.noticed_turn),
            _latest_of(self.missed_at, other.missed_at),
        )


def _latest_of(times: Mapping[str, float], others: Mapping[str, float]) -> dict[str, float]:
    return {name: max(times.get(name, 0), others.get(name, 0)) for name in (*times, *others)}


def mark_id(session: Session) -> str:
    """Return the id under which a session's mark is kept. Two processes may have one conversation open."""
    pid = None if session.is_thread else session.pid
    return f"{session.reading.session_id}.{pid or 0}@{session.host or ''}"
