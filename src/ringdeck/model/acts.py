"""What a session on the link can do, and the commands that the deck sends it. Times are monotonic seconds."""

from enum import StrEnum

from msgspec import Struct

from ringdeck.model.requests import Request

# A command that has not begun this long after its press never does.
BEGIN_WITHIN = 2.0


class ActKind(StrEnum):
    COMPACT = "compact"
    PROMPT = "prompt"
    STOP = "stop"


class LinkedSession(Struct, frozen=True, kw_only=True):
    """What a session's script last said. It holds only what the user's consents let through."""

    pid: int
    session_id: str
    may_answer: bool = False  # whether it sends its requests
    requests: tuple[Request, ...] = ()  # oldest first
    acts: frozenset[ActKind] = frozenset()  # those that can be done now
    turn: str = ""  # changes whenever a turn begins
    last_reply: str = ""  # its end

    def __repr__(self) -> str:
        return f"LinkedSession({self.pid})"


class Command(Struct, frozen=True, kw_only=True):
    """An answer or an act, for one conversation in one process."""

    id: int
    pid: int
    session_id: str
    deadline: float


class Answer(Command, frozen=True, kw_only=True, tag="answer"):
    request_id: str
    allows: bool
    # The numbers, from 0, of the marked choices of each question. A call's rule and a plan's
    # "Accept edits" are the one choice of their request: ((0,),) if marked.
    choices: tuple[tuple[int, ...], ...] = ()


class Act(Command, frozen=True, kw_only=True, tag="act"):
    kind: ActKind
    turn: str  # that the menu was shown for
    text: str = ""  # of a prompt

    def __repr__(self) -> str:
        return f"Act({self.id}, {self.kind}, pid {self.pid})"


class Stage(StrEnum):
    """How far a command has come, in the scripts' words. Each but BEGUN is its last."""

    BEGUN = "begun"
    LATE = "late"  # nothing was done: the time was up, or the session had moved on
    FAILED = "failed"
    ENDED = "ended"  # of an act. It proves nothing: a compaction that fails ends too.
    # What the agent did with a request. It is the opposite of the answer if the terminal was just ahead.
    ALLOWED = "allowed"
    DENIED = "denied"


class Progress(Struct, frozen=True):
    command_id: int
    stage: Stage
