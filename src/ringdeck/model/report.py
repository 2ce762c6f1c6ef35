"""A report is what a source publishes. Times are Unix seconds."""

from msgspec import Struct

from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.model.session import Session

MAX_SESSIONS = 512


class Allowance(Struct, frozen=True):
    """One of the plan's windows."""

    pct_used: int
    resets_at: int
    seen_at: int


class Usage(Struct, frozen=True):
    """Of one config folder. A window is None if it was never reported, or its reset has passed."""

    claude_dir: str
    seen_at: int  # of the older period, so that a fresh one never hides the other's age
    five_hour: Allowance | None = None
    seven_day: Allowance | None = None


class Report(Struct, frozen=True):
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
        """For people only: no sessions is an ordinary state, and no problem in the JSON."""
        if self.sessions or not self.has_listed:
            return ()
        cause = "No Claude Code session is running" if self.claude_found else "Claude Code was not found"
        return (Problem(ProblemKind.NO_SESSIONS, cause=cause),)


def too_many_sessions(count: int) -> list[Problem]:
    """Return the problem of there being that many sessions, if it is more than are shown."""
    left_out = count - MAX_SESSIONS
    return [Problem(ProblemKind.TOO_MANY, str(left_out), str(MAX_SESSIONS))] if left_out > 0 else []
