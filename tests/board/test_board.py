import pytest

from ringdeck.board import describe
from ringdeck.board.actions import Failed
from ringdeck.board.board import Board
from ringdeck.board.events import DialTurned, KeyMoved
from ringdeck.board.faces import Blank, Button, Detail, Gauge, Mood, Pager, Tone, Vacant
from ringdeck.draw.keys import KeyPainter
from ringdeck.draw.typeface import Typeface
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.model.report import Report
from ringdeck.model.session import State
from tests.harness.records import HAIKU
from tests.harness.values import config, session

PAINTER = KeyPainter((72, 72), Typeface())


class Desk:
    """A board with six keys, on a clock that the test moves."""

    def __init__(self, *sessions, toml=""):
        self.now = 0
        self.board = Board(config(toml), 6, PAINTER, 0)
        self.show(*sessions)

    def show(self, *sessions):
        self.board.update(Report(sessions), self.now)
        return self.after(0)

    def after(self, seconds):
        self.now += seconds
        return self.board.picture(self.now)

    def press(self, key, hold=0.125):
        action = self.board.handle(KeyMoved(key, True), self.now)
        self.now += hold
        return self.board.handle(KeyMoved(key, False), self.now) or action

    def turn(self, dial, ticks):
        self.board.handle(DialTurned(dial, ticks), self.now)
        return self.after(0)

    @property
    def first(self):
        return self.after(0).keys[0]


def crowd(count, **special):
    return [session(pid, **special.get(f"s{pid}", {})) for pid in range(1, count + 1)]


@pytest.mark.parametrize(
    ("tokens", "model", "tone"),
    [
        (275_249, "opus", Tone.CALM),
        (275_250, "opus", Tone.AMBER),
        (330_299, "opus", Tone.AMBER),
        (330_300, "opus", Tone.RED),
        (179_999, HAIKU, Tone.AMBER),
        (180_000, HAIKU, Tone.RED),
    ],
)
def test_colour_goes_by_the_way_to_the_tick_or_the_window(tokens, model, tone):
    assert Desk(session(1, tokens=tokens, model=model)).first.gauge.tone is tone


def test_a_guess_shows_tokens_and_no_tick():
    assert Desk(session(1, tokens=190_000, model="glm-5")).first.gauge == Gauge("190k", 95, Tone.GUESS)


def test_no_sessions_and_no_claude_each_have_a_face():
    desk = Desk()
    assert desk.first == describe.NO_SESSIONS
    desk.board.update(Report(problems=(Problem(ProblemKind.NO_CLAUDE),)), 0)
    assert desk.first == describe.NO_CLAUDE


def test_rules_pin_label_hide_and_make_buttons():
    toml = """key = [{name = "s1", position = 3, label = "API"}, {cwd = "/x/infra", position = 1},
                     {name = "s2", hide = true}, {position = 6, label = "Mute", press = ["mute"]}]"""
    desk = Desk(*crowd(3), toml=toml)
    keys = desk.after(0).keys
    assert (keys[0], keys[1].name, keys[2].name) == (Vacant("infra"), "s3", "API")
    assert keys[3:] == (Blank(), Blank(), Button("Mute"))
    assert desk.press(5).command == ("mute",)
    assert desk.press(0) is None


def test_a_finished_turn_stands_out_until_pressed_or_prompted():
    working, idle = session(1, state=State.WORKING), session(1)
    desk = Desk(idle)
    assert desk.first.mood is Mood.IDLE
    desk.show(working)
    desk.show(idle)
    assert desk.after(500).keys[0].mood is Mood.FINISHED
    assert desk.show(working).keys[0].mood is Mood.WORKING
    desk.show(idle)
    assert desk.press(0).session == idle
    assert desk.first.mood is Mood.IDLE


def test_a_hold_shows_the_detail_and_is_no_press():
    desk = Desk(session(1, branch="fix-login"), session(2, model="glm-5"))
    desk.board.handle(KeyMoved(0, True), 0)
    assert desk.after(0.25).keys[0].name == "s1"
    assert desk.after(0.25).keys[0] == Detail("Opus 5.6", "138k / 400k", "229k left", "fix-login")
    assert desk.board.handle(KeyMoved(0, False), desk.now) is None
    assert isinstance(desk.after(3).keys[0], Detail)
    assert desk.after(1).keys[0].name == "s1"
    desk.press(1, hold=0.5)
    assert desk.after(0).keys[1] == Detail("glm-5", "138k / ?", "Not a Claude model", None)


def test_a_session_that_ends_under_the_finger_is_not_pressed():
    desk = Desk(session(1))
    desk.board.handle(KeyMoved(0, True), 0)
    desk.show(session(2))
    assert desk.board.handle(KeyMoved(0, False), 0.1) is None


def test_a_failed_press_says_so_for_a_moment():
    desk = Desk(session(1))
    desk.board.failed(Failed(desk.press(0), "no terminal"), desk.now)
    assert desk.first == describe.CANNOT_FOCUS
    assert desk.after(2).keys[0].name == "s1"


def test_the_pager_counts_pages_and_comes_back():
    desk = Desk(*crowd(12))
    assert desk.after(0).keys[5] == Pager(7)
    desk.press(5)
    assert desk.first.name == "s6"
    desk.press(5)
    assert (desk.after(14).keys[0].name, desk.after(0).keys[5]) == ("s11", Pager(10))
    assert desk.after(1).keys[0].name == "s1"


def test_a_lit_pager_goes_to_the_page_that_calls_and_still_reaches_the_others():
    desk = Desk(*crowd(17, s11={"state": State.WAITING}, s16={"tokens": 360_000}))
    assert desk.after(0).keys[5] == Pager(12, "1 waiting")
    assert [desk.press(5) or desk.first.name for _ in range(4)] == ["s11", "s16", "s6", "s1"]


def test_dials_and_touch_keys():
    desk = Desk(*crowd(12))
    assert desk.turn(0, 1).keys[0].name == "s6"
    assert [desk.press(key) or desk.first.name for key in (6, 6, 7)] == ["s1", "s11", "s1"]
    assert [desk.turn(1, ticks).brightness for ticks in (2, 50, -50)] == [70, 100, 5]


def test_the_strip_shows_who_most_needs_attention():
    sessions = crowd(
        5,
        s1={"state": State.WAITING},
        s2={"tokens": 360_000},
        s3={"state": State.ERROR},
        s4={"tokens": 200_000},
    )
    assert [Desk(*sessions[first:]).after(0).strip.face.name for first in range(4)] == [
        "s1",
        "s2",
        "s3",
        "s4",
    ]


def test_dimming_and_waking():
    desk = Desk(session(1), toml="dim_after = 10")
    desk.after(9)
    desk.show(session(1, tokens=150_000))
    assert [desk.after(9).brightness, desk.after(1).brightness] == [60, 8]
    assert desk.show(session(1, state=State.WORKING)).brightness == 8
    assert desk.show(session(1, state=State.WAITING)).brightness == 60
    desk.show(session(1, state=State.WORKING))
    assert [desk.after(10).brightness, desk.show(session(1)).brightness] == [8, 60]
    desk.after(10)
    assert (desk.press(0), desk.after(0).brightness, desk.first.mood) == (None, 60, Mood.FINISHED)
    assert Desk(toml="dim_after = 0").after(10**6).brightness == 60


def test_a_broken_config_takes_a_blank_key_or_covers_one_briefly():
    roomy, full = Desk(session(1)), Desk(*crowd(6))
    for desk in (roomy, full):
        desk.board.config_is(broken=True, now=0)
        assert desk.after(1).keys[5] == describe.BROKEN_CONFIG
    assert roomy.after(60).keys[5] == describe.BROKEN_CONFIG
    assert full.after(60).keys[5].name == "s6"


def test_a_release_that_never_comes_does_not_hide_the_ring_for_good():
    desk = Desk(session(1))
    desk.board.handle(KeyMoved(0, True), 0)
    assert desk.after(10).keys[0].name == "s1"


def test_a_rule_on_the_model_holds_through_clear():
    desk = Desk(session(1), toml='key = [{model = "*opus*", position = 3, label = "big"}]')
    assert desk.show(session(1, tokens=None, model=None)).keys[2].name == "big"


def test_pinning_nearly_every_key():
    def pinning(count):
        rules = "".join(f'[[key]]\nname = "s{n}"\nposition = {n}\n' for n in range(1, count + 1))
        return Desk(*crowd(7), toml=rules)

    desk = pinning(5)
    desk.press(5)
    assert (desk.after(0).keys[2:5], desk.board.problems) == ((Blank(),) * 3, [])
    assert "no pager" in pinning(6).board.problems[0]
