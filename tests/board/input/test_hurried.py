"""What a hurried finger must not get allowed, sent or run."""

import pytest
from msgspec.structs import replace

from ringdeck.model.acts import Command
from ringdeck.model.decks import MODELS
from ringdeck.model.devices import Device, Tapped
from ringdeck.model.faces import ChoiceFace, Control, ViewText
from ringdeck.model.requests import Form, Request
from ringdeck.model.session import State
from tests.harness.desk import Desk, deck
from tests.harness.values import session
from tests.harness.views import (
    ALLOW,
    ASKS,
    AT_REST,
    AT_WORK,
    DENY,
    bash,
    form,
    hold,
    link,
    mark,
    opened,
    question,
    settle,
    tap,
    turn,
)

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


@pytest.mark.parametrize(("key", "allows"), [(ALLOW, True), (DENY, False)])
def test_a_slow_tap_and_then_a_tap_on_the_session_under_a_control_decides_nothing(key, allows):
    desk = hold(Desk(WAITING, *CROWD[1:6], linked=RM))
    assert desk.press(key) is None
    desk.after(1.0)
    assert desk.press(key).allows is allows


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


def test_a_finger_that_rested_on_allow_does_not_allow_if_it_bounces_as_it_lifts():
    desk = opened(bash("ls"))
    desk.press(ALLOW, hold=0.75)
    desk.after(0.02)
    assert desk.press(ALLOW, hold=0.02) is None
    assert settle(desk).press(ALLOW).allows


@pytest.mark.parametrize("rested", [0, 1], ids=["at once", "after a rest"])
@pytest.mark.parametrize("lifted", [(ALLOW, DENY), (DENY, ALLOW)])
@pytest.mark.parametrize("pressed", [(ALLOW, DENY), (DENY, ALLOW)])
def test_a_finger_that_lands_on_two_keys_presses_neither(pressed, lifted, rested):
    desk = opened(bash("ls"))
    desk.down(pressed[0])
    desk.after(rested)
    desk.down(pressed[1])
    assert [desk.up(key) for key in lifted] == [None, None]
    assert settle(desk).press(DENY).allows is False


def test_one_finger_may_stay_on_the_sessions_key_while_another_allows():
    desk = Desk(WAITING, linked=RM)
    desk.down(0)
    desk.after(0.5)
    assert settle(desk).press(ALLOW).allows


def test_a_double_tap_on_a_marked_rule_does_not_mark_it_again():
    desk = mark(opened(bash("ls", rule=("ls *",))), "Don't ask again")
    desk.press(11)
    desk.press(11)
    assert settle(desk).press(ALLOW).choices == ((),)


@pytest.mark.parametrize("model", ["mini", "mk2", "neo", "plus"])
@pytest.mark.parametrize(
    "asks",
    [
        bash("make all " * 60),
        bash("make all " * 60, rule=("make *",)),
        form(*"abcd", text="Which of these? " * 30, takes_several=True),
    ],
    ids=["call", "rule", "question"],
)
def test_a_key_that_turns_a_page_never_chooses_on_another_and_is_never_a_control(model, asks):
    count = MODELS[model].key_count
    turning = set()
    for key in range(1, len(deck(model).slots)):
        desk = opened(asks, model=model)
        before = desk.faces
        if isinstance(before[key], ViewText) and not tap(desk, key) and desk.faces != before:
            turning.add(key)
    desk = opened(asks, model=model)
    for _ in range(10):
        assert not any(isinstance(desk.faces[key], ChoiceFace) for key in turning)
        turn(desk)
    assert turning
    assert count - 4 not in turning, "a hold on a control's key moves that control there"


def test_after_a_hold_on_one_session_of_the_strip_and_then_on_another_allow_goes_to_neither():
    desk = Desk(*CROWD[:2], devices=[deck("plus")], linked=all_linked(bash("ls")))
    for panel, is_open in ((8, True), (8, True), (9, False)):
        desk.handle(Tapped(desk.slot(panel), desk.now, held=True))
        assert (Control.ALLOW in settle(desk).faces) == is_open
        desk.after(1)


def test_a_hold_on_details_that_linger_on_next_opens_no_request_that_came_under_the_finger():
    longer = session(2, **ASKS, since=1.0)
    desk = hold(Desk(WAITING, toml='key = [{position = 1, show = "next"}]', linked=link()))
    desk.show(WAITING, longer)
    desk.after(1)
    desk.down(0)
    desk.after(0.45)
    desk.change(linked=RM)
    desk.after(0.06)
    assert desk.pictures["A"].view is None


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
    desk.after(1.0)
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
