"""A report is what a source publishes. Times are Unix seconds."""

from msgspec import Struct

from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.model.session import Session

MAX_SESSIONS = 512


class Allowance(Struct, frozen=True):
    """Holds how much of one of the plan's periods is used, and when it resets."""

    pct_used: int
    resets_at: int
    seen_at: int


class Usage(Struct, frozen=True):
    """Holds one config folder's plan usage. A period is None if it was never reported, or has been reset."""

    claude_dir: str
    seen_at: int  # of the older period, so that a fresh one never hides the other's age
    five_hour: Allowance | None = None
    seven_day: Allowance | None = None


class Report(Struct, frozen=True):
    """Holds the sessions, problems and plan usage that a source knows of at one moment."""

    sessions: tuple[Session, ...] = ()
    problems: tuple[Problem, ...] = ()
    usage: tuple[Usage, ...] = ()
    # Whether the first look is over, so that no sessions means that there are none.
    has_listed: bool = True

    @property
    def claude_found(self) -> bool:
        return all(problem.kind is not ProblemKind.NO_CLAUDE for problem in self.problems)

    @property
    def why_empty(self) -> tuple[Problem, ...]:
        """Return why there are no sessions, for people only: in the JSON that is no problem."""
        if self.sessions or not self.has_listed:
            return ()
        cause = "No Claude Code session is running" if self.claude_found else "Claude Code was not found"
        return (Problem(ProblemKind.NO_SESSIONS, cause=cause),)


def too_many_sessions(count: int) -> list[Problem]:
    """Return the problem of there being that many sessions, if it is more than are shown."""
    left_out = count - MAX_SESSIONS
    return [Problem(ProblemKind.TOO_MANY, str(left_out), str(MAX_SESSIONS))] if left_out > 0 else []
