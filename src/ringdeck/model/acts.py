"""An act is what the deck asks a session to do, through its mod. Times are monotonic seconds."""

from enum import Enum, StrEnum

from msgspec import Struct

# An act that has not begun this long after its press never does.
BEGIN_WITHIN = 2.0


class ActKind(StrEnum):
    COMPACT = "compact"
    PROMPT = "prompt"
    STOP = "stop"


class Act(Struct, frozen=True, kw_only=True):
    """An act is for one conversation in one process."""

    id: int
    kind: ActKind
    text: str = ""  # of a prompt
    pid: int
    session_id: str
    deadline: float

    def __repr__(self) -> str:
        return f"Act({self.id}, {self.kind}, pid {self.pid})"


class ActStage(Enum):
    """A stage says how far an act has come. The values are the mod's words."""

    BEGUN = "begun"
    ENDED = "ended"  # which proves nothing: a compaction that fails ends too
    FAILED = "failed"
    # The mod has refused it.
    LATE = "late"
    BUSY = "busy"
    DIALOG_OPEN = "dialog"
    NO_TURN = "no turn"


class ActProgress(Struct, frozen=True):
    act_id: int
    stage: ActStage
