"""Who needs you, why and since when: captions, the next key, the strip and plan usage."""

from datetime import datetime
from pathlib import Path

import pytest

from ringdeck.board.text import describe
from ringdeck.model.actions import ActionEnded
from ringdeck.model.devices import Tapped
from ringdeck.model.faces import Detail, DisplayState, Tone, UsageBar, UsageFace
from ringdeck.model.focus import FocusOutcome, Reach
from ringdeck.model.reading import Note
from ringdeck.model.report import Allowance, Report, Usage
from ringdeck.model.session import Background, ErrorKind, State, WaitingFor
from tests.harness.desk import WALL, Desk, deck
from tests.harness.values import session

NEXT = 'key = [{position = 6, show = "next"}]'
USAGE = 'key = [{position = 1, show = "usage"}]'


def waiting(pid, seconds=0, **fields):
    return session(pid, state=State.WAITING, since=WALL - seconds, **fields)


def idle(pid, finished_at=None, **fields):
    return session(pid, **{"since": WALL, "finished_at": finished_at} | fields)


@pytest.mark.parametrize(
    ("shown", "caption"),
    [
        (waiting(1, 299, waiting_for=WaitingFor.PERMISSION), "allow? 4m"),
        (waiting(1, 59, waiting_for=WaitingFor.QUESTION), "question <1m"),
        (waiting(1, 7200, waiting_for=WaitingFor.PLAN), "plan OK? 2h"),
        (waiting(1, 3 * 86_400, waiting_for=WaitingFor.OTHER), "waiting 3d"),
        (waiting(1, -500, host="ahead"), "waiting <1m"),
        (session(1, state=State.WAITING), "waiting"),
        (session(1, state=State.ERROR, error=ErrorKind.RATE_LIMIT, since=WALL - 3600), "limit 1h ago"),
        (session(1, state=State.ERROR, error=ErrorKind.AUTH, since=WALL - 60), "logged out 1m"),
        (waiting(1, 240, waiting_for=WaitingFor.PERMISSION, asks_for="git push"), "git push? 4m"),
        (session(1, state=State.WORKING, since=WALL - 59), "working"),
        (session(1, state=State.WORKING, since=WALL - 60), "working 1m"),
        (session(1, state=State.WORKING, since=WALL - 2400, subagents=3), "3 subagents 40m"),
        (idle(1, WALL - 60, seen=False, background=Background.MONITOR), "done +monitor 1m"),
        (idle(1, WALL, seen=False, background=Background.WAKEUP, wakes_at=WALL + 540), "done, wakes 9m"),
        (idle(1, WALL, seen=True, background=Background.SHELL), "shell runs"),
        (idle(1), ""),
    ],
)
def test_a_key_says_why_and_for_how_long(shown, caption):
    assert Desk(shown).faces[0].caption == caption


def test_a_limit_says_when_it_resets_and_then_that_it_has():
    reset = datetime(2027, 1, 18, 14, 30).timestamp()
    desk = Desk(session(1, state=State.ERROR, error=ErrorKind.RATE_LIMIT, since=WALL, resets_at=reset))
    captions = [desk.after(seconds)[0].caption for seconds in (0, reset - WALL - 86_399, 86_399)]
    assert captions == ["limit till Mon", "limit till 14:30", "limit is over"]


def test_an_age_changes_once_a_minute_and_does_not_keep_the_deck_awake():
    desk = Desk(waiting(1, 30), toml="dim_after = 100")
    captions = [desk.after(10)[0].caption for _ in range(15)]
    assert captions == ["waiting <1m"] * 2 + ["waiting 1m"] * 6 + ["waiting 2m"] * 6 + ["waiting 3m"]
    assert desk.brightness == 40, "dimmed, but a wait that you have not seen must show across the room"
    desk.press(0)
    desk.after(100)
    assert desk.brightness == 8


def test_finished_lasts_until_a_press_or_a_prompt_and_a_local_command_is_neither():
    desk = Desk(idle(1, WALL - 5))
    assert desk.faces[0].state is DisplayState.IDLE, "that turn ended before ringdeck started"
    desk.show(idle(1, WALL))
    desk.show(idle(1, WALL, state=State.WORKING))
    desk.show(idle(1, WALL))
    assert desk.after(720)[0].caption == "done 12m"
    assert desk.show(idle(1))[0].state is DisplayState.IDLE
    assert desk.show(idle(1, WALL + 720))[0].state is DisplayState.FINISHED
    desk.press(0)
    assert desk.faces[0].state is DisplayState.IDLE
    desk.show(idle(1, WALL + 720).gone_stale(Note.DISCONNECTED))
    assert desk.show(idle(1, WALL + 720))[0].state is DisplayState.IDLE


def test_a_turn_that_comes_back_after_a_monitors_event_does_not_wake_the_deck():
    desk = Desk(idle(1), toml="dim_after = 10")
    desk.show(idle(1, WALL))
    desk.after(10)
    desk.show(idle(1, state=State.WORKING))
    assert (desk.show(idle(1, WALL))[0].state, desk.brightness) == (DisplayState.FINISHED, 8)


def test_a_turn_that_is_interrupted_is_not_finished():
    desk = Desk(idle(1, state=State.WORKING))
    assert desk.show(idle(1))[0].state is DisplayState.IDLE


def test_a_new_sessions_first_turn_counts_and_a_resumed_ones_last_does_not():
    desk = Desk()
    desk.after(100)
    faces = desk.show(idle(1, WALL + 99), idle(2, WALL + 30))
    assert [face.state for face in faces[:2]] == [DisplayState.FINISHED, DisplayState.IDLE]


def test_a_remotes_turn_counts_whatever_its_clock_says():
    desk = Desk(idle(1, WALL + 3600, host="ahead"), idle(2, host="behind"))
    assert desk.faces[0].state is DisplayState.IDLE
    faces = desk.show(idle(1, WALL + 3601, host="ahead"), idle(2, WALL - 3600, host="behind"))
    assert [face.state for face in faces[:2]] == [DisplayState.FINISHED] * 2


def test_next_goes_by_longest_wait_then_failed_then_latest_finished_then_red():
    desk = Desk(*map(idle, range(1, 8)), devices=[deck("mk2")], toml='key = [{position = 15, show = "next"}]')
    sessions = [
        waiting(7, 300),
        waiting(6, 10),
        idle(5, state=State.ERROR),
        idle(4, WALL + 2),
        idle(3, WALL + 1),
        idle(2, tokens=360_000),
        idle(1, tokens=300_000),
    ]
    shown = [desk.show(*reversed(sessions[first:]))[14] for first in range(7)]
    assert [(face.name, face.is_next) for face in shown[:6]] == [
        ((f"s{pid}",), True) for pid in range(7, 1, -1)
    ]
    assert shown[6] == describe.NOBODY_WAITS


def test_each_press_of_next_moves_on_and_a_wait_that_was_put_off_comes_back():
    sessions = [
        *(idle(1, tokens=360_000), idle(2, WALL - 9, seen=False), idle(3, state=State.ERROR)),
        *(waiting(4, 10), waiting(5, 300)),
    ]
    desk = Desk(*sessions, toml=NEXT)
    assert [desk.press(5).session.pid for _ in range(7)] == [5, 4, 3, 2, 5, 4, 5]
    assert [face.state.name for face in desk.faces[:5]] == ["IDLE", "IDLE", "ERROR", "WAITING", "WAITING"]
    assert desk.faces[2].caption == "error <1m"
    desk.show(*sessions[:3], sessions[4])
    assert [desk.press(5).session.pid for _ in range(2)] == [1, 5], "a lone wait gives way to a red ring"
    assert desk.show(*sessions[:3])[5] == describe.NOBODY_WAITS


def test_a_new_wait_calls_again_and_a_local_command_renews_no_failure():
    failed = {"state": State.ERROR, "failed_at": WALL - 5}
    desk = Desk(waiting(1, 60), idle(2, **failed))
    desk.press(0)
    desk.press(1)
    faces = desk.show(waiting(1, 0), idle(2, since=WALL + 1, **failed))
    assert [face.is_seen for face in faces[:2]] == [False, True]


def test_a_red_ring_is_seen_by_a_prompt_and_calls_again_after_a_compaction():
    desk = Desk(idle(1, tokens=360_000), toml=NEXT)
    steps = [(360_000, State.IDLE), (361_000, State.WORKING), (None, State.WORKING), (360_000, State.WORKING)]
    calling = []
    for tokens, state in steps:
        desk.after(1)
        calling.append(desk.show(idle(1, tokens=tokens, state=state))[5] != describe.NOBODY_WAITS)
    assert calling == [True, False, False, True]


def test_each_call_notifies_once_and_nothing_does_that_was_so_at_the_start():
    at_start = waiting(1, 5), idle(2, WALL - 1, seen=False), idle(3, tokens=360_000)
    desk = Desk(*at_start, idle(4), idle(5), toml='key = [{name = "s5", hide = true}]')
    for fourth in (
        *(waiting(4), waiting(4).gone_stale(Note.DISCONNECTED), waiting(4)),
        *(idle(4, WALL + 3), idle(4, state=State.WORKING), idle(4, WALL + 3)),
        *(idle(4, state=State.WORKING, tokens=tokens) for tokens in (360_000, 361_000)),
        idle(4, state=State.ERROR, tokens=361_000),
    ):
        desk.after(1)
        desk.show(*at_start, fourth, waiting(5))
    assert desk.notified == [("s4", why) for why in ("waiting", "finished", "full", "error")]


def test_a_press_on_next_focuses_and_moves_on_and_a_failure_shows_there():
    desk = Desk(idle(1), idle(2), toml=NEXT)
    assert desk.press(5) is None
    desk.show(idle(1, WALL + 1), idle(2, WALL + 2))
    action = desk.press(5)
    assert (action.session.pid, desk.names[5]) == (2, "s1")
    desk.board.handle(ActionEnded(action, FocusOutcome(Reach.NOT_THERE)))
    assert desk.after(0)[5] == describe.CANNOT_FOCUS


def test_the_strip_has_a_panel_for_each_dial_and_a_tap_focuses():
    sessions = idle(1), idle(2, tokens=200_000), idle(3, state=State.ERROR), waiting(4, 5), waiting(5, 90)
    desk = Desk(*sessions, devices=[deck("plus")])
    assert desk.names[8:] == ["s5", "s4", "s3", "s2"]
    assert desk.handle(Tapped(desk.slot(10), 0)).session.pid == 3
    assert desk.handle(Tapped(desk.slot(10), 0, held=True)) is None
    assert isinstance(desk.faces[10], Detail)


def usage(five_hour=82, seven_day=31, folder="/home/dev/.claude"):
    return Usage(
        folder, WALL, Allowance(five_hour, WALL + 4800, WALL), Allowance(seven_day, WALL + 3 * 86_400, WALL)
    )


def test_usage_shows_both_windows_the_nearer_limits_reset_and_in_time_its_age():
    desk = Desk(report=Report(usage=(usage(),)), toml=USAGE)
    assert desk.faces[0] == UsageFace(
        (UsageBar("5 h", 82, Tone.AMBER, 73), UsageBar("7 d", 31, Tone.CALM, 57)), ("resets 1h20",)
    )
    assert desk.after(14 * 60)[0].footer == ("resets 1h06",)
    assert desk.after(6 * 60)[0].footer == ("resets 1h00", "seen 20m ago")
    assert desk.after(3600)[0] == UsageFace(
        (UsageBar("5 h"), UsageBar("7 d", 31, Tone.CALM, 57)), ("resets 2d 22h", "seen 1h ago")
    )
    assert Desk(report=Report(usage=(usage(10, 95),)), toml=USAGE).faces[0].footer == ("resets 3d 0h",)


def test_usage_is_the_first_folders_or_its_rules():
    second = Path("/second").absolute()
    rule = '[[key]]\nshow = "usage"\nposition = '
    toml = f"{rule}1\n{rule}2\nclaude_dir = '{second}'"
    desk = Desk(report=Report(usage=(usage(10), usage(20, folder=str(second)))), toml=toml)
    assert [face.bars[0].fill for face in desk.faces[:2]] == [10, 20]


def test_with_no_usage_the_key_is_grey_and_a_hold_says_why():
    desk = Desk(toml=USAGE)
    assert [bar.tone for bar in desk.faces[0].bars] == [None, None]
    assert (desk.press(0, hold=1), desk.faces[0]) == (None, describe.USAGE_NEVER_SEEN)
    desk.change(report=Report(usage=(Usage("/home/dev/.claude", WALL),)))
    assert desk.faces[0] == describe.USAGE_WAS_RESET
