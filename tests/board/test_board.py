"""Seats, pages, presses and notices."""

import pytest

from ringdeck.board.seating.seats import Seats
from ringdeck.board.text import describe
from ringdeck.config.values import Config
from ringdeck.model.actions import ActionEnded, Focus
from ringdeck.model.devices import BrightnessTurned, Device, PageTurned, Pressed, Released
from ringdeck.model.faces import Blank, Button, Detail, Pager, Ring, Tone, Vacant
from ringdeck.model.focus import FocusOutcome, Reach
from ringdeck.model.report import Problem, ProblemKind, Report
from ringdeck.model.session import Kind, NeedReason, State
from tests.harness.desk import WALL, Desk, deck
from tests.harness.records import HAIKU
from tests.harness.values import session


def crowd(count, **special):
    return [session(pid, **special.get(f"s{pid}", {})) for pid in range(1, count + 1)]


def first_keys(count):
    return (Device("A", deck("mk2").slots[:count]),)


@pytest.mark.parametrize(
    ("tokens", "model", "toml", "tone"),
    [
        (275_249, "opus", "", Tone.CALM),
        (275_250, "opus", "", Tone.AMBER),
        (330_299, "opus", "", Tone.AMBER),
        (330_300, "opus", "", Tone.RED),
        (161_999, HAIKU, "", Tone.AMBER),
        (162_000, HAIKU, "", Tone.RED),
        (89_999, HAIKU, "warn_at = [50, 60]", Tone.CALM),
        (90_000, HAIKU, "warn_at = [50, 60]", Tone.AMBER),
        (108_000, HAIKU, "warn_at = [50, 60]", Tone.RED),
    ],
)
def test_colour_goes_by_the_way_to_the_tick_or_the_window(tokens, model, toml, tone):
    assert Desk(session(1, tokens=tokens, model=model), toml=toml).faces[0].ring.tone is tone


def test_a_guess_shows_tokens_and_no_tick():
    assert Desk(session(1, tokens=190_000, model="glm-5")).faces[0].ring == Ring("190k", 95, Tone.GUESS)


def test_no_sessions_and_no_claude_each_have_a_face_once_that_is_known():
    desk = Desk(report=Report(has_listed=False))
    assert desk.faces[0] == Blank()
    assert desk.show()[0] == describe.NO_SESSIONS
    assert desk.change(report=Report(problems=(Problem(ProblemKind.NO_CLAUDE),)))[0] == describe.NO_CLAUDE


def test_rules_pin_label_hide_and_make_buttons():
    toml = """key = [{name = "s1", position = 3, label = "API"}, {cwd = "/x/infra", position = 1},
                     {name = "s2", hide = true}, {position = 6, label = "Mute", press = ["mute"]}]"""
    desk = Desk(*crowd(3), toml=toml)
    assert (desk.faces[0], desk.names[1:3]) == (Vacant("infra"), ["s3", "API"])
    assert desk.faces[3:] == [Blank(), Blank(), Button("Mute")]
    assert desk.press(5).command == ("mute",)
    assert desk.press(0) is None


def test_a_button_beyond_the_deck_displaces_no_session_and_is_named():
    desk = Desk(*crowd(6), toml='key = [{position = 15, label = "Mute"}]')
    assert desk.names == ["s1", "s2", "s3", "s4", "s5", "s6"]
    assert ["position 15" in str(problem) for problem in desk.board.problems] == [True]


def test_a_hold_shows_the_detail_and_is_no_press():
    desk = Desk(session(1, branch="fix-login"), session(2, model="glm-5"))
    desk.down(0)
    assert desk.after(0.25)[0].name == ("s1",)
    assert desk.after(0.25)[0] == Detail("Opus 5.6", "138k / 400k", "229k until compaction", "fix-login")
    assert desk.up(0) is None
    assert isinstance(desk.after(3)[0], Detail)
    assert desk.after(1)[0].name == ("s1",)
    desk.press(1, hold=0.5)
    assert desk.faces[1] == Detail("glm-5", "138k / ?", "Not a Claude model", None)


@pytest.mark.parametrize(("held_for", "is_press"), [(0.1, True), (1, False)])
def test_a_press_is_timed_by_the_surface_however_late_the_loop_hears_of_it(held_for, is_press):
    desk = Desk(session(1))
    desk.after(3)
    desk.board.handle(Pressed(desk.slot(0), 1))
    assert isinstance(desk.handle(Released(desk.slot(0), 1 + held_for)), Focus) is is_press


def test_a_session_that_ends_under_the_finger_is_not_pressed():
    desk = Desk(session(1))
    desk.down(0)
    desk.show(session(2))
    assert desk.up(0) is None


def test_a_release_that_never_comes_does_not_hide_the_ring_for_good():
    desk = Desk(session(1))
    desk.down(0)
    desk.after(1)
    assert desk.after(9)[0].name == ("s1",)


def test_a_failed_press_says_so_for_a_moment():
    desk = Desk(session(1), toml='key = [{position = 2, press = ["mute"]}]')
    for key in (0, 1):
        desk.board.handle(ActionEnded(desk.press(key), FocusOutcome(Reach.NOT_THERE)))
    assert desk.after(0)[:2] == [describe.CANNOT_FOCUS, describe.PRESS_FAILED]
    desk.after(2)
    assert desk.names[0] == "s1"


def test_a_press_that_gets_only_near_says_so_without_alarm_and_one_that_gets_there_says_nothing():
    desk = Desk(session(1), session(2))
    desk.board.handle(ActionEnded(desk.press(0), FocusOutcome(Reach.NEAR)))
    desk.board.handle(ActionEnded(desk.press(1), FocusOutcome(Reach.THERE)))
    near, there, *_ = desk.after(0)
    assert (near.text, near.alarm, there.name) == ("pick the tab", False, ("s2",))


@pytest.mark.parametrize("meanwhile", ["it ends", "the page turns"])
def test_a_late_failure_never_covers_another_session(meanwhile):
    desk = Desk(*crowd(8))
    action = desk.press(0)
    if meanwhile == "it ends":
        desk.show(*crowd(8)[1:])
    else:
        desk.press(5)
    desk.board.handle(ActionEnded(action, FocusOutcome(Reach.NOT_THERE)))
    assert desk.after(0)[0].name == ("s6",)


def test_the_pager_counts_pages_and_comes_back():
    desk = Desk(*crowd(12))
    assert desk.faces[5] == Pager(7)
    desk.press(5)
    assert desk.names[0] == "s6"
    desk.press(5)
    assert (desk.after(14)[0].name, desk.faces[5]) == (("s11",), Pager(10))
    assert desk.after(1)[0].name == ("s1",)


def test_a_lit_pager_goes_to_the_page_that_calls_and_still_reaches_the_others():
    sessions = [*(session(pid, tokens=360_000) for pid in range(1, 6)), *crowd(22)[5:]]
    desk = Desk(*sessions)
    sessions[10] = session(11, tokens=360_000)
    sessions[15] = session(16, state=State.ERROR)
    sessions[20] = session(21, state=State.WAITING)
    assert desk.show(*sessions)[5] == Pager(17, NeedReason.WAITING, 1)
    assert [desk.press(5) or desk.names[0] for _ in range(5)] == ["s21", "s16", "s11", "s6", "s1"]


def test_dials_turn_the_page_and_set_the_brightness():
    desk = Desk(*crowd(12))
    assert [desk.handle(PageTurned("A", step, 0)) or desk.names[0] for step in (1, -1, -1)] == [
        "s6",
        "s1",
        "s11",
    ]
    turns = (BrightnessTurned("A", ticks, 0) for ticks in (2, 50, -50))
    assert [desk.handle(turn) or desk.brightness for turn in turns] == [70, 100, 5]


def test_dimming_and_waking():
    desk = Desk(session(1), toml="dim_after = 10")

    def brightness(after=0, **fields):
        desk.after(after)
        if fields:
            desk.show(session(1, **fields))
        return desk.brightness

    assert [brightness(9, tokens=150_000), brightness(9), brightness(1)] == [60, 60, 8]
    assert [brightness(state=State.WORKING), brightness(state=State.WAITING)] == [8, 60]
    assert [brightness(10, state=State.WORKING), brightness(finished_at=WALL + 29)] == [8, 60]
    never = Desk(toml="dim_after = 0")
    never.after(10**6)
    assert never.brightness == 60


def test_a_press_on_a_dim_deck_acts_too():
    desk = Desk(session(1), toml="dim_after = 10")
    desk.after(10)
    assert (desk.brightness, desk.press(0), desk.brightness) == (8, Focus(session(1)), 60)


def test_a_broken_config_takes_a_blank_key_or_covers_one_briefly():
    roomy, full = Desk(session(1)), Desk(*crowd(6))
    for desk in (roomy, full):
        desk.after(100)
        desk.change(config_error="a typo")
        assert desk.after(1)[5] == describe.BROKEN_CONFIG
    assert roomy.after(60)[5] == describe.BROKEN_CONFIG
    assert full.after(60)[5].name == ("s6",)


def test_a_rule_on_the_model_holds_through_clear():
    desk = Desk(session(1), toml='key = [{model = "*opus*", position = 3, label = "big"}]')
    assert desk.show(session(1, tokens=None, model=None))[2].name == ("big",)


def test_pinning_nearly_every_key():
    def pinning(count):
        rules = "".join(f'[[key]]\nname = "s{n}"\nposition = {n}\n' for n in range(1, count + 1))
        return Desk(*crowd(7), toml=rules)

    desk = pinning(5)
    desk.press(5)
    assert (desk.faces[2:5], desk.board.problems) == ([Blank()] * 3, [])
    assert pinning(6).board.problems == [Problem(ProblemKind.NO_PAGER)]


def job(pid, **fields):
    return session(pid, "job", kind=Kind.BACKGROUND, **fields)


@pytest.mark.parametrize("came_early", [False, True])
def test_a_session_takes_the_key_of_the_one_that_it_replaces(came_early):
    desk = Desk(*crowd(3), *[job(9)] * came_early)
    desk.show(job(9, replaces=session(3).key))
    desk.show(session(8), job(9, replaces=session(3).key))
    assert desk.names[:4] == ["s8", ".", "job", "."]


def test_a_session_takes_the_place_on_a_later_page_of_the_one_that_it_replaces():
    desk = Desk(*crowd(10))
    others = [each for each in crowd(10) if each.pid not in (6, 8)]
    desk.show(*others, job(99, replaces=session(8).key))
    desk.press(5)
    assert desk.names[:5] == [".", "s7", "job", "s9", "s10"]


def test_a_new_job_in_the_same_folder_inherits_nothing():
    desk = Desk(*crowd(3))
    desk.show(job(9, cwd=session(3).cwd))
    assert desk.names[:3] == ["job", ".", "."]


def test_a_reply_applies_no_rule_and_moves_no_key_but_still_counts_for_the_order(monkeypatch):
    sessions = crowd(12)
    desk = Desk(*sessions, devices=[deck("plus")])
    monkeypatch.delattr(Config, "settings_for")
    monkeypatch.delattr(Seats, "assign")
    desk.show(session(1, tokens=160_000), *sessions[1:-1], session(12, tokens=200_000))
    assert (desk.faces[0].ring.text, desk.names[8:10]) == ("40", ["s12", "s1"])


def test_a_reply_that_turns_a_ring_red_lights_the_pager():
    sessions = [session(pid, state=State.WAITING) for pid in range(1, 6)] + crowd(8)[5:]
    desk = Desk(*sessions)
    assert desk.show(*sessions[:-1], session(8, tokens=360_000))[5] == Pager(3, NeedReason.FULL, 1)


@pytest.mark.parametrize(("jump", "caption"), [(9 * 3600, "waiting 11h"), (-3600, "waiting 1h")])
def test_ages_follow_a_jump_of_the_wall_clock(jump, caption):
    desk = Desk(session(1, state=State.WAITING, since=WALL - 7200), toml="dim_after = 0")
    desk.after(20)
    desk.wall += jump
    assert desk.after(10)[0].caption == caption


@pytest.mark.parametrize("broken", [None, "a typo"])
def test_with_no_slot_nothing_changes(broken):
    desk = Desk(*crowd(3))
    desk.show(*crowd(3)[1:])
    assert desk.change(devices=(), config_error=broken) == []
    desk.change(devices=(deck(),))
    assert desk.names[:3] == [".", "s2", "s3"]


def test_one_slot_shows_who_most_needs_you_else_the_fullest():
    desk = Desk(*crowd(3, s2={"tokens": 200_000}), devices=first_keys(1))
    assert desk.names == ["s2"]
    desk.show(*crowd(3, s3={"state": State.WAITING}))
    assert (desk.names, desk.press(0).session.pid) == (["s3"], 3)
    assert desk.show() == [describe.NO_SESSIONS]


def test_two_slots_are_a_session_and_a_pager():
    desk = Desk(*crowd(3), devices=first_keys(2))
    assert desk.faces[1] == Pager(2)
    assert [desk.press(1) or desk.names[0] for _ in range(3)] == ["s2", "s3", "s1"]


def test_two_decks_are_one_row_and_an_unplugged_ones_sessions_come_back():
    mini, mk2 = deck("mini"), deck("mk2", "B", first_position=7)
    desk = Desk(*crowd(8), devices=[mini, mk2], toml='key = [{name = "s1", position = 9}]')
    both = desk.names
    assert both[:10] == ["s2", "s3", "s4", "s5", "s6", "s7", "s8", ".", "s1", "."]
    desk.change(devices=(mk2,))
    assert desk.names[:9] == ["s8", "s2", "s1", "s3", "s4", "s5", "s6", "s7", "."]
    desk.change(devices=(mini, mk2))
    assert desk.names == both


def test_drawing_changes_nothing():
    desk = Desk(session(1))
    desk.down(0)
    desk.board.update(desk.inputs, 1, desk.wall + 1)
    assert desk.board.pictures()[0] == desk.pictures, "only `advance` makes a hold of the finger"
    assert isinstance(desk.after(1)[0], Detail)
