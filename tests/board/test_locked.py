"""What the board shows and does while the screen is locked."""

import pytest

from ringdeck.model.actions import Focus
from ringdeck.model.devices import BrightnessTurned, PageTurned
from ringdeck.model.faces import Blank, Control, SessionFace, Tone
from ringdeck.model.session import State
from tests.harness.desk import WALL, Desk, deck
from tests.harness.values import session
from tests.harness.views import ALLOW, ASKS, bash, link, settle

RULES = """
[[key]]
position = 1
label = "Deploy"
press = ["deploy"]
[[key]]
position = 2
show = "usage"
"""


def waiting(pid):
    return session(pid, f"secret-{pid}", state=State.WAITING, asks_for="secret", since=WALL, host="secret")


@pytest.mark.parametrize("model", ["mini", "plus", "neo"])
def test_keys_and_panels_keep_their_rings_and_colours_and_lose_their_words_until_it_ends(model):
    desk = Desk(*map(waiting, range(1, 12)), toml=RULES, devices=[deck(model)])
    before = desk.faces
    button, usage, *others = desk.change(is_locked=True)
    assert button == usage == Blank()
    assert set(others) == {SessionFace((), before[2].ring, before[2].state), Blank()}  # the pager
    assert desk.change(is_locked=False) == before


def test_a_ring_goes_on_moving_and_no_notice_shows():
    desk = Desk(session(1), config_error="broken", is_locked=True)
    first, *others = desk.show(session(1, tokens=360_000))
    assert (first.ring.tone, set(others)) == (Tone.RED, {Blank()})


def test_no_press_hold_or_turn_does_anything():
    desk = Desk(*map(waiting, range(1, 12)), toml=RULES, is_locked=True)
    pictures = desk.pictures
    for key in range(6):
        assert (desk.press(key), desk.press(key, hold=1)) == (None, None)
    desk.handle(PageTurned("A", 1, desk.now))
    desk.handle(BrightnessTurned("A", -3, desk.now))
    assert desk.pictures == pictures
    desk.change(is_locked=False)
    assert desk.press(2).session.pid == 1


def test_a_finger_that_was_down_before_the_lock_does_nothing_after_it():
    desk = Desk(session(1))
    desk.down(0)
    desk.change(is_locked=True)
    desk.change(is_locked=False)
    assert desk.up(0) is None
    desk.after(1)
    assert isinstance(desk.press(0), Focus)


def test_an_open_view_closes_and_a_finger_on_allow_answers_nothing():
    desk = Desk(session(1, **ASKS), linked=link(bash("ls")))
    desk.after(1)
    desk.press(0, hold=1)
    settle(desk)
    assert desk.faces[ALLOW] is Control.ALLOW
    desk.down(ALLOW)
    assert desk.change(is_locked=True)[1:] == [Blank()] * 5
    desk.change(is_locked=False)
    assert (desk.up(ALLOW), desk.faces[ALLOW]) == (None, Blank())
