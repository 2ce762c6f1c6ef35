"""What a key says of the prompt cache, as time passes."""

import pytest
from msgspec.structs import replace

from ringdeck.board.backlight import DIMMED
from ringdeck.model.reading import Note
from ringdeck.model.session import State
from tests.harness.desk import WALL, Desk, deck
from tests.harness.values import session


def cached(lifetime=3600, **fields):
    """A session whose reply has just come."""
    plain = session(1, **fields)
    return replace(
        plain, reading=replace(plain.reading, cache_expires_at=WALL + lifetime, cache_lifetime=lifetime)
    )


@pytest.mark.parametrize(("lifetime", "minutes"), [(3600, 12), (300, 1)])
def test_it_counts_down_through_the_last_fifth_and_is_then_cold(lifetime, minutes):
    desk = Desk(cached(lifetime))
    steps = (0.8 * lifetime - 1, 1, 0.2 * lifetime - 1, 1)
    assert [desk.after(seconds)[0].cache_minutes for seconds in steps] == [None, minutes, 1, 0]


@pytest.mark.parametrize(
    "quiet",
    [
        cached(tokens=49_999),
        cached(tokens=None),
        cached(state=State.WORKING),
        cached().gone_stale(Note.NOT_ANSWERING),
    ],
    ids=["small", "compacted", "working", "stale"],
)
def test_some_sessions_have_no_mark(quiet):
    desk = Desk(quiet)
    assert [desk.after(seconds)[0].cache_minutes for seconds in (3300, 600)] == [None, None]


def test_it_calls_nobody_and_lets_the_deck_dim():
    desk = Desk(cached(tokens=50_000), toml="dim_after = 3000")
    marks = {desk.after(30)[0].cache_minutes for _ in range(100)}
    assert ({12, 11} < marks, desk.brightness) == (True, DIMMED)
    assert (desk.after(600)[0].cache_minutes, desk.brightness, desk.notified) == (0, DIMMED, [])


def test_the_details_always_say_it_and_a_panel_once_the_key_would():
    desk = Desk(cached(tokens=20_000))
    for seconds, words in ((18 * 60, "cache 42m"), (3600, "cache cold")):
        desk.after(seconds)
        desk.down(0)
        assert desk.after(1)[0].cache == words
        desk.up(0)

    desk = Desk(cached(), devices=[deck("plus")])

    def on_panel(faces):
        return next(face.detail.cache for face in faces if hasattr(face, "detail"))

    assert [on_panel(desk.after(seconds)) for seconds in (0, 3300, 300)] == ["", "cache 5m", "cache cold"]
