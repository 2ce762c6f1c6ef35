"""The colours. Text needs 4.5:1 against its ground, which a test checks on every face."""

from ringdeck.model.faces import Control, DisplayState, LineKind, Tone
from ringdeck.model.session import NeedReason

Colour = tuple[int, int, int]

BLACK: Colour = (0, 0, 0)
WHITE: Colour = (255, 255, 255)
SOFT: Colour = (190, 190, 190)
DIM: Colour = (138, 138, 138)
TRACK: Colour = (52, 52, 52)
BLUE: Colour = (16, 66, 190)
ALARM: Colour = (196, 34, 34)
BUSY: Colour = (0, 104, 84)
BUSY_SIGN: Colour = (46, 208, 140)
BECKON: Colour = (170, 212, 255)
SLATE: Colour = (36, 40, 48)
CHOICE: Colour = (88, 52, 160)
MARKED: Colour = (226, 210, 255)
OF_CHOICE: Colour = (38, 22, 72)
GO: Colour = (12, 112, 66)
ACCENT: Colour = (122, 194, 255)
# In a view: what could deceive, or decides the damage.
SIGN: Colour = (255, 200, 80)
COLD: Colour = (150, 214, 255)
CASE: Colour = (30, 30, 32)

ARCS: dict[Tone, Colour] = {
    Tone.CALM: (46, 208, 140),
    Tone.AMBER: (255, 176, 32),
    Tone.RED: (255, 76, 76),
    Tone.GUESS: (160, 160, 160),
}

# The ground and the ink of a session's name.
BANNERS: dict[DisplayState, tuple[Colour, Colour]] = {
    DisplayState.IDLE: (BLACK, WHITE),
    DisplayState.WORKING: (BUSY, WHITE),
    DisplayState.FINISHED: (WHITE, BLACK),
    DisplayState.WAITING: (BECKON, BLACK),
    DisplayState.ERROR: (ALARM, WHITE),
    DisplayState.STALE: (BLACK, DIM),
}
# The same, once you have seen its wait or its failure.
SEEN_BANNERS: dict[DisplayState, tuple[Colour, Colour]] = {
    DisplayState.WAITING: (BLUE, WHITE),
    DisplayState.ERROR: (BLACK, WHITE),
}

# The pager's ground and ink, by why a session out of sight needs you.
PAGERS: dict[NeedReason | None, tuple[Colour, Colour]] = {
    None: (BLACK, WHITE),
    NeedReason.WAITING: (BLUE, WHITE),
    NeedReason.ERROR: (ALARM, WHITE),
    NeedReason.FINISHED: (WHITE, BLACK),
    NeedReason.FULL: (BLACK, ARCS[Tone.RED]),
}

# The ground of a line that has a mark, and of its mark.
MARKED_LINES: dict[LineKind, tuple[Colour, Colour]] = {
    LineKind.REMOVED: ((84, 16, 20), (255, 120, 120)),
    LineKind.ADDED: ((6, 62, 30), (90, 230, 140)),
    LineKind.UNCHANGED: (BLACK, DIM),
    LineKind.JSON: (BLACK, ACCENT),
}

# The ground and the ink of each control that is not white on green. Those that grant more stand out.
CONTROLS: dict[Control, tuple[Colour, Colour]] = {
    Control.BACK: (SLATE, WHITE),
    Control.DENY: (ALARM, WHITE),
    Control.KEEP_PLANNING: (ALARM, WHITE),
    Control.STOP: (ALARM, WHITE),
    Control.ALLOW_ALWAYS: (SIGN, BLACK),
    Control.APPROVE_EDITS: (SIGN, BLACK),
    Control.TOO_LONG: (BLUE, WHITE),
}
