"""A face is what a slot says. It is a value, so "did this key change?" is `==`."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Protocol

from msgspec import Struct

from ringdeck.board.devices import Slot, SlotId


class Tone(Enum):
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
    """`fill` and `tick` are percentages of the way round. With no reading there is no tone."""

    text: str
    fill: int = 0
    tone: Tone | None = None
    tick: float | None = None

    @property
    def is_measured(self) -> bool:
        """Whether `text` is a percentage."""
        return self.tone not in (None, Tone.GUESS)


class SessionFace(Struct, frozen=True):
    name: tuple[str, ...]  # one line or two
    ring: Ring
    state: DisplayState
    caption: str = ""  # why, and how long: `allow? 4m`
    host: str | None = None
    is_next: bool = False


class Detail(Struct, frozen=True):
    model: str
    tokens: str
    outlook: str
    branch: str | None


class SessionPanel(Struct, frozen=True):
    """A panel is wide enough for the details too."""

    face: SessionFace
    detail: Detail


class Bar(Struct, frozen=True):
    """One of the plan's windows. With no value there is no tone."""

    label: str
    fill: int = 0
    tone: Tone | None = None


class UsageFace(Struct, frozen=True):
    bars: tuple[Bar, Bar]
    footer: tuple[str, ...]


class Vacant(Struct, frozen=True):
    """A pinned key with no session."""

    label: str


class Button(Struct, frozen=True):
    label: str


class Pager(Struct, frozen=True):
    out_of_sight: int
    alert: str | None = None


class Notice(Struct, frozen=True):
    text: str
    alarm: bool = False


class Blank(Struct, frozen=True):
    pass


class Mark(Enum):
    LETTER = auto()
    FOREIGN = auto()  # a letter beyond ASCII, which could pass for one in it
    ESCAPE = auto()  # spells out what cannot be shown as it is
    SPACE = auto()  # a space that a gap alone would not prove
    JOIN = auto()  # the word goes on in the next line


class Glyph(Struct, frozen=True):
    mark: Mark
    text: str = ""


class Part(Enum):
    HEADING = auto()
    FIELD = auto()
    VALUE = auto()
    PROSE = auto()  # of a question, which runs nothing


class Line(Struct, frozen=True):
    part: Part
    glyphs: tuple[Glyph, ...]


class RequestPage(Struct, frozen=True):
    """One key's share of a request. The first has the session's `name`."""

    lines: tuple[Line, ...]
    name: tuple[str, ...] = ()
    number: str = ""


class Option(Struct, frozen=True):
    """One answer to a question."""

    lines: tuple[Line, ...]


class Choice(Enum):
    BACK = "Back"
    DENY = "Deny"
    ALLOW = "Allow"
    TERMINAL = "Go to terminal"
    TOO_LONG = "Too long: go to terminal"


Face = (
    (SessionFace | SessionPanel | Detail | UsageFace)
    | (Vacant | Button | Pager | Notice | Blank)
    | (RequestPage | Option | Choice)
)


class Picture(Struct, frozen=True):
    """All that one device shows."""

    faces: Mapping[SlotId, Face]
    brightness: int = 100
    has_pages: bool = False
    view: int | None = None  # the answer view that is open on it


class TextMetrics(Protocol):
    """Of one shape and size of slot. Equal ones measure alike."""

    @property
    def name_lines(self) -> int:
        """How many lines a name may take."""

    def spell(self, text: str) -> str:
        """The text in glyphs that the font has."""

    def fits(self, line: str, of_lines: int = 1) -> bool:
        """Whether a spelled line fits, in a name of that many lines."""

    def can_show(self, letter: str) -> bool:
        """Whether a request can have this letter as it is."""

    def share_of_line(self, glyph: Glyph) -> float:
        """How much of a request's line it takes, from 0 to 1."""


TextMetricsFor = Callable[[Slot], TextMetrics]
