"""The colours. Text needs 4.5:1 against its ground: list a new pair in the contrast test."""

from ringdeck.board.faces import Mood, Tone

Colour = tuple[int, int, int]

BLACK: Colour = (0, 0, 0)
WHITE: Colour = (255, 255, 255)
SOFT: Colour = (190, 190, 190)
DIM: Colour = (138, 138, 138)
TRACK: Colour = (52, 52, 52)
CALLING: Colour = (16, 66, 190)
ALARM: Colour = (196, 34, 34)
BUSY: Colour = (92, 184, 255)
SLATE: Colour = (36, 40, 48)
CASE: Colour = (30, 30, 32)

ARCS: dict[Tone, Colour] = {
    Tone.CALM: (46, 208, 140),
    Tone.AMBER: (255, 176, 32),
    Tone.RED: (255, 76, 76),
    Tone.GUESS: (160, 160, 160),
}

# The ground and the ink of a session's name.
BANNERS: dict[Mood, tuple[Colour, Colour]] = {
    Mood.IDLE: (BLACK, WHITE),
    Mood.WORKING: (BLACK, WHITE),
    Mood.FINISHED: (WHITE, BLACK),
    Mood.WAITING: (WHITE, BLACK),
    Mood.ERROR: (ALARM, WHITE),
    Mood.STALE: (BLACK, DIM),
}
