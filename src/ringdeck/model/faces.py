"""A face is what a slot says. It is a value, so "did this key change?" is `==`."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Protocol

from msgspec import Struct

from ringdeck.model.devices import Slot, SlotId
from ringdeck.model.session import NeedReason


class Tone(Enum):
    """A tone is the colour of a ring or a bar."""

    CALM = auto()
    AMBER = auto()
    RED = auto()
    GUESS = auto()


class DisplayState(Enum):
    IDLE = auto()
    WORKING = auto()
    FINISHED = auto()
    WAITING = auto()
    ERROR = auto()
    STALE = auto()


class Ring(Struct, frozen=True):
    """A ring shows how full a context window is. With no reading it has no tone."""

    text: str
    fill: int = 0  # in percent of the way round, as is the tick
    tone: Tone | None = None
    tick: float | None = None

    @property
    def is_measured(self) -> bool:
        """Tell whether `text` is a percentage, and no guess."""
        return self.tone not in (None, Tone.GUESS)


class SessionFace(Struct, frozen=True):
    name: tuple[str, ...]  # one line or two. With none it shows a padlock.
    ring: Ring
    state: DisplayState
    words: str = ""  # what it does or needs: `git push?`
    host: str | None = None
    is_next: bool = False
    age: str = ""  # for how long: `4m`
    is_seen: bool = False  # its wait or failure no longer needs you
    agent: str | None = None  # unless it is Claude Code
    cache_minutes: int | None = None  # until its cache is cold, if that is worth showing

    @property
    def caption(self) -> str:
        return f"{self.words} {self.age}".strip()

    @property
    def tag(self) -> str:
        """Return which agent it is and where it runs, such as `codex@devbox`. What is usual is left out."""
        return (self.agent or "") + (f"@{self.host}" if self.host else "")

    def without_words(self) -> "SessionFace":
        return SessionFace((), self.ring, self.state, is_seen=self.is_seen)


class Detail(Struct, frozen=True):
    """Four or five lines, which cover a key after a hold."""

    model: str
    tokens: str
    outlook: str
    branch: str | None
    cache: str = ""


class SessionPanel(Struct, frozen=True):
    """A session on a panel, which is wide enough for the details too."""

    face: SessionFace
    detail: Detail


class UsageBar(Struct, frozen=True):
    """The use of one of the plan's periods. With no value it has no tone."""

    label: str
    fill: int = 0
    tone: Tone | None = None
    tick: int | None = None  # how much of the period has passed, in percent


class UsageFace(Struct, frozen=True):
    bars: tuple[UsageBar, UsageBar]
    footer: tuple[str, ...]


class Vacant(Struct, frozen=True):
    """A pinned key that has no session."""

    label: str


class Button(Struct, frozen=True):
    """The label of a key that the config defines."""

    label: str


class Pager(Struct, frozen=True):
    """Counts the sessions on other pages, on the key that turns the page."""

    out_of_sight: int
    reason: NeedReason | None = None  # why the most urgent of them needs you
    in_need: int = 0  # how many have that reason


class Notice(Struct, frozen=True):
    """A short message."""

    text: str
    alarm: bool = False
    reason: str = ""  # in smaller letters, below


class Blank(Struct, frozen=True):
    """An empty, black slot."""


class GlyphKind(Enum):
    LETTER = auto()
    ESCAPE = auto()  # spells out what could deceive
    SPACES = auto()  # one that a gap alone would not prove, or as many as its text says
    TAB = auto()
    NEWLINE = auto()
    MARK = auto()  # begins a line of an edit
    JOIN = auto()  # the word goes on in the next line


class Glyph(Struct, frozen=True):
    """One letter or sign of a view's text, as it is drawn."""

    kind: GlyphKind
    text: str = ""


class LineKind(Enum):
    # Set exactly.
    HEADING = auto()
    FIELD = auto()
    VALUE = auto()
    JSON = auto()
    REMOVED = auto()
    ADDED = auto()
    UNCHANGED = auto()
    # Set to be read easily, since they run nothing.
    PROSE = auto()
    WARNING = auto()  # the agent's
    NOTE = auto()  # ringdeck's own words
    ALERT = auto()  # the same, of what decides the damage


class TextLine(Struct, frozen=True):
    kind: LineKind
    glyphs: tuple[Glyph, ...]


class Title(Struct, frozen=True):
    """Names a view's session, on the key that was held."""

    name: tuple[str, ...]
    lines: tuple[TextLine, ...]  # what it asks
    notes: tuple[str, ...]  # whose request it is and which page, or for a menu the session's details
    is_request: bool = False


class ViewText(Struct, frozen=True):
    """One slot's share of a view's text, or of a marked choice's."""

    lines: tuple[TextLine, ...]
    number: str = ""
    is_of_choice: bool = False
    has_arrow: bool = False  # which says that a press turns the page


class ChoiceFace(Struct, frozen=True):
    lines: tuple[TextLine, ...]
    is_marked: bool = False
    is_dim: bool = False
    number: str = ""  # where not all are in sight, or two read alike


class Control(Enum):
    """The keys that decide a view, by their labels."""

    BACK = "Back"
    DENY = "Deny"
    KEEP_PLANNING = "Keep planning"
    STOP = "Stop"
    ALLOW = "Allow"
    ALLOW_ALWAYS = "Allow for session"
    APPROVE = "Approve"
    APPROVE_EDITS = "Approve, allow edits"
    ANSWER = "Answer"
    COMPACT = "Compact"
    SEND = "Send"
    TOO_LONG = "Too long: go to terminal"


class DimControl(Struct, frozen=True):
    """A control that has nothing to send yet."""

    control: Control
    hint: str


ViewFace = Title | ViewText | ChoiceFace | Control | DimControl
Face = (
    (SessionFace | SessionPanel | Detail | UsageFace) | (Vacant | Button | Pager | Notice | Blank) | ViewFace
)


class Picture(Struct, frozen=True):
    """A picture is all that one device shows."""

    faces: Mapping[SlotId, Face]
    brightness: int = 100
    has_pages: bool = False
    view: int | None = None  # names the page of the view that is open on it


class TextMetrics(Protocol):
    """Measures text for one shape and size of slot. Equal ones measure alike."""

    @property
    def name_lines(self) -> int:
        """Return how many lines a name may take."""

    def spell(self, text: str) -> str:
        """Return the text in letters that the font has."""

    def fits(self, line: str, of_lines: int = 1) -> bool:
        """Tell whether a spelled line fits, in a name of that many lines."""

    def spell_in_view(self, letter: str) -> str:
        """Return a letter as it is if a view can show it, else in letters that a view can."""

    def share_of_line(self, glyph: Glyph) -> float:
        """Return how much of a view's line a glyph takes, from 0 to 1."""


TextMetricsFor = Callable[[Slot], TextMetrics]
