"""A problem keeps ringdeck from showing all that it should. Each is worded here, and nowhere else."""

from enum import Enum, unique

from msgspec import Struct


@unique
class ProblemKind(Enum):
    """Lists the kinds of problem. Each value is its sentence, to be filled in."""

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
    LINK_DOWN = "{subject}: {cause}."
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
    NOT_LISTENING = "Cannot listen for permission requests: {cause}."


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
