"""A report: a source's sessions, plan usage and problems. Every problem is worded here, and only here."""

from enum import Enum, unique

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.model.reading import Note
from ringdeck.model.session import CLAUDE, Session

MAX_SESSIONS = 512
FIVE_HOURS = 300  # in minutes
SEVEN_DAYS = 10_080


@unique
class ProblemKind(Enum):
    """The kinds of problem. Each value is its sentence, to be filled in."""

    # Sources. These are the `problems` of `status --json`.
    UNREADABLE = "Cannot read {subject}: {cause}."
    IGNORED = "Ignoring {subject}: {cause}."
    NO_READING = "No reading from {subject}: {cause}."
    NOT_ANSWERING = "The files of {subject} do not answer."
    MISSING_FOLDER = "{subject} in `claude_dirs` is not a folder."
    NO_CLAUDE = "Going by Claude Code's session files alone: `claude` is not on PATH."
    NO_LISTING = "Going by Claude Code's session files alone: {cause}."
    UNREADABLE_ROWS = "`claude agents --json` listed {subject} sessions that ringdeck cannot read."
    TOO_MANY = "{subject} more sessions are not shown: the limit is {cause}."
    NO_CODEX_DAEMON = "Going by Codex's files alone, since its daemon {cause}."
    REMOTE_DOWN = "{subject}: {cause}."
    BAD_REMOTE_ROW = "{subject}: A session was left out: {cause}."
    RELAYED = "{subject}: {cause}"  # a remote's own sentence
    CRASHED = "The {subject} thread failed, and starts again: {cause}."

    # Surfaces.
    NO_DECK = "No Stream Deck is plugged in."
    DECK_ABSENT = "No Stream Deck {subject} is plugged in."
    DECK_TAKEN = "{subject} is in use by {cause}."
    DECK_REFUSED = "Cannot open {subject}: {cause}."
    DECK_LOST = "Lost {subject}: {cause}."
    DECK_STALLED = "{subject} does not take its pictures."
    ELGATO_RUNS = "Elgato's Stream Deck app is running, and has {subject}."
    UNWRITABLE = "Cannot write {subject}: {cause}."

    # The board and the config.
    NO_SESSIONS = "{cause}. `ringdeck preview --demo` shows what the keys look like."
    NO_PAGER = "Some sessions have no key, and with every key pinned there is no pager."
    BEYOND_THE_KEYS = "The button at position {subject} is on none of the {cause} keys that are there now."
    BROKEN_CONFIG = "Keeping the old config. {cause}"
    NOT_LISTENING = "Cannot listen for {subject}: {cause}."


class Problem(Struct, frozen=True):
    kind: ProblemKind
    subject: str = ""
    cause: str = ""
    fix: str | None = None

    @property
    def sentence(self) -> str:
        return self.kind.value.format(subject=self.subject, cause=self.cause)

    def __str__(self) -> str:
        return f"{self.sentence} {self.fix}" if self.fix else self.sentence


class Allowance(Struct, frozen=True):
    """How much of one of the plan's periods is used, and when it resets."""

    pct_used: int
    resets_at: int
    seen_at: int


class Usage(Struct, frozen=True):
    """The usage of one plan. A period is None if it was never reported, or has been reset."""

    claude_dir: str  # empty for another agent
    seen_at: int  # of the older period, so that a fresh one never hides the other's age
    five_hour: Allowance | None = None
    seven_day: Allowance | None = None
    agent: str = CLAUDE
    other_periods: dict[int, Allowance] = {}

    @property
    def periods(self) -> dict[int, Allowance]:
        """Return each known period by its length in minutes."""
        periods = {FIVE_HOURS: self.five_hour, SEVEN_DAYS: self.seven_day, **self.other_periods}
        return {length: period for length, period in periods.items() if period}


class Report(Struct, frozen=True):
    """The sessions, problems and plan usage that a source knows of at one moment."""

    sessions: tuple[Session, ...] = ()
    problems: tuple[Problem, ...] = ()
    usage: tuple[Usage, ...] = ()
    # Whether the first look is over, so that no sessions means that there are none.
    has_listed: bool = True
    agent_usage: tuple[Usage, ...] = ()  # of other agents than Claude Code

    @property
    def claude_found(self) -> bool:
        return all(problem.kind is not ProblemKind.NO_CLAUDE for problem in self.problems)

    @property
    def has_crashed(self) -> bool:
        return any(problem.kind is ProblemKind.CRASHED for problem in self.problems)

    def gone_stale(self, why: Note, problem: Problem) -> "Report":
        """Return the same sessions with nothing left that could pass for live, and the one problem."""
        return Report(tuple(session.gone_stale(why) for session in self.sessions), (problem,))

    def without_conversation(self) -> "Report":
        """Return the same report with no words that are drawn from a conversation."""
        sessions = (replace(session, title=None, asks_for=None) for session in self.sessions)
        return replace(self, sessions=tuple(sessions))

    @property
    def why_empty(self) -> tuple[Problem, ...]:
        """Return why there are no sessions, for people only: in the JSON that is no problem."""
        if self.sessions or not self.has_listed:
            return ()
        cause = "No session is running" if self.claude_found else "Claude Code was not found"
        return (Problem(ProblemKind.NO_SESSIONS, cause=cause),)


def too_many_sessions(count: int) -> list[Problem]:
    """Return the problem of there being that many sessions, if it is more than are shown."""
    left_out = count - MAX_SESSIONS
    return [Problem(ProblemKind.TOO_MANY, str(left_out), str(MAX_SESSIONS))] if left_out > 0 else []
