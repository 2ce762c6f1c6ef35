"""What a hurried finger must not get allowed, sent or run."""

import pytest
from msgspec.structs import replace

from ringdeck.model.acts import Command
from ringdeck.model.devices import Device, Tapped
from ringdeck.model.faces import Control, SessionPanel
from ringdeck.model.requests import Form, Request
from ringdeck.model.session import State
from tests.harness.desk import Desk, deck
from tests.harness.values import session
from tests.harness.views import ASKS, AT_REST, AT_WORK, bash, form, hold, link, mark, opened, question, settle

IDLE = session(1, since=1.0)
WORKING = replace(IDLE, state=State.WORKING, since=2.0)
WAITING = replace(IDLE, since=3.0, **ASKS)
CROWD = [session(pid, since=1.0) for pid in range(1, 9)]
RM = link(bash("rm -rf build"))
BUTTON = '[[key]]\nposition = 6\nlabel = "deploy"\npress = ["deploy"]'


def all_linked(*asks, **fields):
    return {pid: link(*asks, pid=pid, **fields)[pid] for pid in range(1, 9)}


@pytest.mark.parametrize("held", [0, 5], ids=["its own key", "Next"])
def test_denys_key_denies_whichever_key_was_held(held):
    desk = hold(Desk(WAITING, toml='key = [{position = 6, show = "next"}]', linked=RM), held)
    assert desk.press(4).allows is False


@pytest.mark.parametrize("model", ["mini", "plus"])
def test_backs_key_chooses_no_option(model):
    desk = opened(form("a", "b", "c"), model=model)
    assert (desk.press(3 if model == "mini" else 5), desk.pictures["A"].view) == (None, None)


@pytest.mark.parametrize("seconds", [0.125, 0.5], ids=["tap", "hold"])
@pytest.mark.parametrize("model", ["mini", "mk2"])
def test_a_hold_on_one_session_and_then_a_press_on_any_other_compacts_nothing(model, seconds):
    for key in range(1, len(deck(model).slots)):
        desk = hold(Desk(*CROWD[:6], devices=[deck(model)], linked=all_linked(acts=AT_REST)))
        assert desk.press(key, hold=seconds) is None


@pytest.mark.parametrize("key", range(6))
def test_a_key_that_is_held_in_a_view_does_nothing(key):
    desk = opened(bash("ls"), model="mini")
    before = desk.pictures
    assert (desk.press(key, hold=0.5), desk.pictures) == (None, before)


def test_a_view_leaves_no_other_session_on_the_strip_to_hold():
    desk = Desk(*CROWD[:2], devices=[deck("plus")], linked=all_linked(bash("ls")))
    desk.handle(Tapped(desk.slot(8), desk.now, held=True))
    before = settle(desk).faces
    assert not any(isinstance(face, SessionPanel) for face in before)
    desk.handle(Tapped(desk.slot(9), desk.now, held=True))
    assert settle(desk).faces == before


def test_stops_key_does_nothing_once_the_turn_has_ended():
    stop = hold(Desk(WORKING, linked=link(acts=AT_WORK))).faces.index(Control.STOP)
    assert hold(Desk(IDLE, linked=link(acts=AT_REST))).press(stop) is None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (link(acts=AT_WORK), link(acts=AT_REST)),
        (link(acts=AT_WORK), RM),
        (link(), RM),
        (RM, link(requests=(Request("r2", bash("rm -rf /")),))),
    ],
    ids=["the turn ends", "a request for a menu", "a request for details", "another request"],
)
def test_a_hold_opens_nothing_that_came_under_the_finger(before, after):
    desk = Desk(WORKING, linked=before)
    desk.down(0)
    desk.after(0.45)
    desk.change(linked=after)
    desk.after(0.06)
    assert desk.pictures["A"].view is None


def test_a_double_tap_on_answer_does_not_answer_the_next_question():
    desk = mark(opened(Form((question("a"), question("b")))), "a")
    desk.press(-1)
    mark(settle(desk), "b").press(-3)  # back to the first, with both marked
    settle(desk)
    assert [desk.press(-1), desk.confirm(), desk.press(-1)] == [None] * 3


def test_a_finger_that_was_on_allow_before_the_rule_was_marked_grants_nothing():
    desk = opened(bash("ls", rule=("ls *",)))
    desk.down(-1)
    desk.press(11)
    desk.confirm()
    assert desk.up(-1) is None


def test_a_triple_tap_on_allow_does_not_run_the_button_beneath():
    desk = hold(Desk(WAITING, toml=BUTTON, linked=RM))
    assert desk.press(5, hold=0.08).allows
    for pause in (0.01, 0.13, 1):  # a bounce, a tap, and a deck so slow that it still shows Allow
        desk.after(pause)
        assert desk.press(5, hold=0.08) is None
    desk.after(3)
    assert desk.press(5).command == ("deploy",)


def test_a_second_finger_that_was_down_before_the_view_does_not_allow_as_it_lifts():
    desk = Desk(WAITING, *CROWD[1:6], linked=RM)
    desk.down(0)
    desk.after(0.05)
    desk.down(5)
    desk.after(0.46)
    settle(desk).up(0)
    assert [desk.up(5), desk.press(5)] == [None, None]


def test_a_hold_just_as_the_first_page_returns_does_not_open_another_sessions_menu():
    desk = Desk(*CROWD, linked=all_linked(acts=AT_REST))
    desk.press(5)
    desk.after(14.95)
    meant = desk.names[0]
    desk.after(0.1)
    assert desk.names[0] != meant
    assert hold(desk).pictures["A"].view is None


def test_a_view_that_closes_by_itself_leaves_its_session_under_the_finger():
    desk = Desk(*CROWD, linked=all_linked(bash("ls")))
    desk.press(5)
    desk.after(0.5)
    meant = desk.names[0]
    assert hold(desk).pictures["A"].view
    desk.after(30)
    assert desk.names[0] == meant


def test_a_hold_on_a_dial_that_has_just_changed_session_does_not_act_on_the_newcomer():
    two = session(2, state=State.WORKING, since=1.0)
    desk = Desk(WORKING, two, linked=all_linked(acts=AT_WORK), devices=[deck("plus")])
    desk.after(5)
    assert desk.names[8] == "s1"
    desk.show(WORKING, replace(two, state=State.IDLE, since=desk.wall + 5, finished_at=desk.wall + 5))
    assert desk.names[8] == "s2"
    desk.after(0.05)
    assert not isinstance(hold(desk, 8).press(6), Command)


def test_a_key_that_went_away_under_the_finger_opens_no_view():
    desk = Desk(WAITING, devices=[deck("mk2")], linked=RM)
    desk.down(0)
    desk.after(0.1)
    desk.change(devices=(Device("A", deck("mk2").slots[1:], True, generation=1),))  # its release never comes
    desk.after(0.45)
    assert desk.pictures["A"].view is None
