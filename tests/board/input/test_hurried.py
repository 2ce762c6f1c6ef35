"""What a hurried finger must not get allowed, sent or run."""

from msgspec.structs import replace

from ringdeck.model.acts import Act
from ringdeck.model.devices import Device
from ringdeck.model.faces import Choice, Option
from ringdeck.model.requests import Allow, Question, Request
from ringdeck.model.session import State, WaitingFor
from tests.harness.desk import PAINTERS, Desk, deck
from tests.harness.eye import read
from tests.harness.values import session

ASKS = {"state": State.WAITING, "waiting_for": WaitingFor.PERMISSION}
IDLE = session(1, since=1.0)
WORKING = replace(IDLE, state=State.WORKING, since=2.0)
WAITING = replace(IDLE, since=3.0, **ASKS)
MODS = frozenset(range(1, 20))
RM = Request(id=1, pid=1, tool="Bash", fields=(("command", "rm -rf build"),))
BUTTON = '[[key]]\nposition = 6\nlabel = "deploy"\npress = ["deploy"]'


def hold(desk, key=0):
    desk.press(key, hold=0.5)
    desk.confirm()
    desk.after(0.5)
    return desk


def hold_while(desk, change):
    desk.down(0)
    desk.after(0.45)
    change()
    desk.after(0.06)
    desk.confirm()
    desk.up(0)
    desk.after(0.45)


def test_a_hold_begun_for_stop_does_not_compact():
    desk = Desk(WORKING, mods=MODS)
    stop = hold(Desk(WORKING, mods=MODS)).faces.index(Choice.STOP)
    hold_while(desk, lambda: desk.show(replace(IDLE, since=3.0)))
    assert not isinstance(desk.press(stop), Act)


def test_the_menus_back_is_not_allow_when_a_request_arrives_under_the_hold():
    desk = Desk(WORKING, mods=MODS, devices=[deck("mk2")])
    back = hold(Desk(WORKING, mods=MODS, devices=[deck("mk2")])).faces.index(Choice.BACK)
    hold_while(desk, lambda: (desk.show(WAITING), desk.change(requests=(RM,))))
    assert desk.press(back) != Allow(1)


def test_an_edit_that_uncomments_or_joins_lines_does_not_read_as_a_blank_line():
    def shown(old, new):
        fields = ("file_path", "/work/s1/a.sh"), ("old_string", old), ("new_string", new)
        return read(
            hold(
                Desk(WAITING, devices=[deck("mk2")], requests=(replace(RM, tool="Edit", fields=fields),))
            ).faces
        )

    uncomments = shown("rm -rf ~/data", "\nrm -rf ~/data")  # the file has "# rm -rf ~/data"
    joins = shown("# check the token\n", "# check the token")  # the next line becomes a comment
    assert (uncomments == shown("a\nb", "a\n\nb"), joins == shown("a\n\nb", "a\nb")) == (False, False)


def test_a_triple_tap_on_allow_does_not_run_the_button_beneath():
    desk = hold(Desk(WAITING, toml=BUTTON, requests=(RM,)))
    done = []
    for _ in range(3):
        done.append(desk.press(5, hold=0.08))
        desk.after(0.13)
    assert done == [Allow(1), None, None]


def test_a_bounce_as_a_firm_press_on_allow_ends_does_not_run_the_button_beneath():
    desk = hold(Desk(WAITING, toml=BUTTON, requests=(RM,)))
    assert desk.press(5, hold=0.45) == Allow(1)
    desk.after(0.01)
    assert desk.press(5, hold=0.01) is None


def test_a_second_finger_that_was_down_before_the_view_does_not_allow_as_it_lifts():
    desk = Desk(WAITING, *map(session, range(2, 7)), requests=(RM,))
    desk.down(0)
    desk.after(0.05)
    desk.down(5)
    desk.after(0.46)
    desk.confirm()
    desk.after(0.45)
    desk.up(0)
    desk.up(5)
    desk.after(0.01)
    assert desk.down(5) is None


def test_a_hold_just_as_the_first_page_returns_does_not_open_another_sessions_menu():
    desk = Desk(*(session(n, since=1.0) for n in range(1, 9)), mods=MODS)
    desk.press(5)
    desk.after(14.95)
    meant = desk.names[0]
    desk.after(0.1)
    assert desk.names[0] != meant
    assert hold(desk).pictures["A"].view is None


def test_a_view_that_closes_by_itself_leaves_its_session_under_the_finger():
    desk = Desk(*(session(n, since=1.0) for n in range(1, 9)), mods=MODS)
    desk.press(5)
    desk.after(0.5)
    meant = desk.names[0]
    pid = int(meant[1:])
    desk.change(requests=(replace(RM, pid=pid),))
    desk.after(0.5)
    assert hold(desk).pictures["A"].view
    desk.after(30)
    assert desk.names[0] == meant


def test_a_hold_on_a_dial_that_has_just_changed_session_does_not_act_on_the_newcomer():
    one, two = session(1, state=State.WORKING, since=5.0), session(2, state=State.WORKING, since=1.0)
    desk = Desk(one, two, mods=MODS, devices=[deck("plus")])
    desk.after(5)
    meant = desk.names[8]
    desk.show(
        *(
            each
            if each.name == meant
            else replace(each, state=State.IDLE, since=desk.wall + 5, finished_at=desk.wall + 5)
            for each in (one, two)
        )
    )
    assert desk.names[8] != meant
    desk.after(0.05)
    act = hold(desk, 8).press(1)
    assert not isinstance(act, Act), meant


def test_stop_is_for_the_turn_that_the_menu_showed():
    desk = hold(Desk(WORKING, mods=MODS))
    desk.show(replace(WORKING, since=9.0, finished_at=8.9))
    assert not isinstance(desk.press(1), Act)


def test_options_that_differ_by_a_lookalike_letter_do_not_look_the_same():
    asked = Request(id=1, pid=1, tool="AskUserQuestion", question=Question("Which?", ("prod", "pr\u043ed")))
    desk = hold(Desk(WAITING, devices=[deck("mk2")], requests=(asked,)))
    painter = PAINTERS(desk.inputs.devices[0].slots[0])
    pictures = [painter.paint(face).tobytes() for face in desk.faces if isinstance(face, Option)]
    assert len(set(pictures)) == 2


def test_cutting_twin_options_does_not_drop_their_meaning():
    start = "Drop the production database and recreate it from the backup of "
    asked = Request(
        id=1,
        pid=1,
        tool="AskUserQuestion",
        question=Question("How to go on?", (start + "Monday", start + "Friday", "Wait")),
    )
    desk = hold(Desk(WAITING, devices=[deck("mk2")], requests=(asked,)))
    labels = [
        "".join(g.text for line in f.lines for g in line.glyphs) for f in desk.faces if isinstance(f, Option)
    ]
    assert [label.startswith("Drop") for label in labels] == [True, True, False]


def test_a_key_that_went_away_under_the_finger_opens_no_view():
    slots = deck("mk2").slots
    desk = Desk(WAITING, devices=[deck("mk2")], requests=(RM,))
    desk.down(0)
    desk.after(0.1)
    desk.change(devices=(Device("A", slots[1:], True, generation=1),))  # its release never comes
    desk.after(0.45)
    assert desk.pictures["A"].view is None


def test_another_press_on_an_allow_that_a_slow_deck_still_shows_runs_no_button():
    desk = hold(Desk(WAITING, toml=BUTTON, requests=(RM,)))
    assert desk.press(5) == Allow(1)
    desk.after(1)
    assert desk.press(5) is None
    desk.after(3)
    assert desk.press(5).command == ("deploy",)
