"""What a key says. A face is a value, so "did this key change?" is `==`."""

from enum import Enum, auto

from msgspec import Struct


class Tone(Enum):
    CALM = auto()
    AMBER = auto()
    RED = auto()
    GUESS = auto()


class Mood(Enum):
    IDLE = auto()
    WORKING = auto()
    FINISHED = auto()
    WAITING = auto()
    ERROR = auto()
    STALE = auto()


class Gauge(Struct, frozen=True):
    """`fill` and `tick` are percentages of the way round. With no reading there is no tone."""

    text: str
    fill: int = 0
    tone: Tone | None = None
    tick: float | None = None


class SessionFace(Struct, frozen=True):
    name: str
    gauge: Gauge
    mood: Mood
    host: str | None = None


class Detail(Struct, frozen=True):
    model: str
    tokens: str
    outlook: str
    branch: str | None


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


Face = SessionFace | Detail | Vacant | Button | Pager | Notice | Blank


class Spotlight(Struct, frozen=True):
    """One session, on the strip of a Plus or the bar of a Neo."""

    face: SessionFace
    detail: Detail


Strip = Spotlight | Notice | Blank


class Picture(Struct, frozen=True):
    """All that a deck shows."""

    keys: tuple[Face, ...]
    strip: Strip = Blank()
    has_pages: bool = False
    brightness: int = 100
