"""The answer view. `read` is an eye: it knows only what the keys show."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from ringdeck.board.actions import ActionFailed, Focus
from ringdeck.board.describe import CANNOT_FOCUS
from ringdeck.board.devices import Device, Pressed, Tapped, ViewSent
from ringdeck.board.faces import Choice, Detail, GlyphKind, LineKind, Option, RequestPage
from ringdeck.model.requests import Allow, Choose, Deny, Json, Question, Request
from ringdeck.model.session import State
from tests.harness.desk import PAINTERS, Desk, deck
from tests.harness.values import session

BACK, DENY, ALLOW = -3, -2, -1
SESSIONS = session(1, state=State.WAITING), session(2, state=State.WAITING)


def bash(command, id=1, pid=1, **fields):
    return Request(id=id, pid=pid, tool="Bash", fields=(("command", command), *fields.items()))


def question(*options, text="Which colour?"):
    return Request(id=1, pid=1, tool="AskUserQuestion", question=Question(text, options))


def opened(*requests, model="mk2"):
    desk = Desk(*SESSIONS, devices=[deck(model)], requests=requests)
    desk.press(0, hold=0.5)
    desk.confirm()
    desk.after(0.5)
    return desk


def letter_of(glyph):
    if glyph.kind is not GlyphKind.ESCAPE:
        return {GlyphKind.SPACE: " ", GlyphKind.JOIN: ""}.get(glyph.kind, glyph.text)
    named = {"empty": "", r"\n": "\n", r"\r": "\r", r"\t": "\t"}
    return named[glyph.text] if glyph.text in named else chr(int(glyph.text[2:], 16))


def read(faces):
    """The tool, then each field's name and value."""
    texts, kind = [], None
    for line in (line for face in faces if isinstance(face, RequestPage) for line in face.lines):
        if line.kind is not kind:
            texts.append("")
            kind = line.kind
        texts[-1] += "".join(map(letter_of, line.glyphs))
    return texts


def all_of(request):
    fields = (field for field in request.fields if (request.tool, field[0]) != ("Bash", "description"))
    return [request.tool, *(text for field in fields for text in field)]


def test_a_hold_opens_the_oldest_request_and_a_tap_still_focuses():
    desk = Desk(*SESSIONS, devices=[deck("mk2")], requests=(bash("a", 1, pid=2), bash("b", 2), bash("c", 3)))
    assert isinstance(desk.press(0), Focus)
    assert desk.press(0, hold=0.5) is None
    assert (desk.faces[0].name, read(desk.faces)) == (("s1",), ["Bash", "command", "b"])
    assert desk.faces[-3:] == [Choice.BACK, Choice.DENY, Choice.ALLOW]


@pytest.mark.parametrize(("key", "answer"), [(BACK, None), (DENY, Deny(1)), (ALLOW, Allow(1))])
def test_each_choice_answers_once_and_closes_the_view(key, answer):
    desk = opened(bash("ls"))
    assert [desk.press(key), desk.names[0], desk.press(key)] == [answer, "s1", None]


def test_a_press_counts_only_from_400_ms_after_the_last_picture_was_sent():
    desk = Desk(*SESSIONS, requests=(bash("ls"),))
    desk.press(0, hold=0.5)
    desk.after(5)
    assert desk.down(ALLOW) is None, "the surface has not sent it"
    desk.handle(ViewSent("A", desk.pictures["A"].view + 1, desk.now - 1))
    assert desk.down(ALLOW) is None, "that was another view"
    desk.confirm()
    desk.after(1)
    assert desk.handle(Pressed(desk.slot(ALLOW), desk.now - 0.61)) is None, "it began too early"
    assert desk.up(ALLOW) is None
    assert desk.handle(Pressed(desk.slot(ALLOW), desk.now - 0.59)) == Allow(1)


@pytest.mark.parametrize(
    "ending",
    [
        lambda desk: desk.change(requests=(bash("rm -rf /", id=2),)),
        lambda desk: desk.show(session(3), SESSIONS[1]),
        lambda desk: desk.change(devices=(replace(deck("mk2"), generation=1),)),
        lambda desk: desk.change(devices=(Device("A", deck("mk2").slots[:-1], True),)),
        lambda desk: desk.after(29.5),
    ],
    ids=["the request ends", "its session ends", "a slot came and went", "a slot goes", "30 s"],
)
def test_the_view_closes_and_presses_just_after_are_ignored(ending):
    desk = opened(bash("ls"))
    ending(desk)
    assert desk.pictures["A"].view is None
    assert [desk.press(ALLOW), desk.press(1), desk.after(0.25) and desk.press(1).session.pid] == [
        None,
        None,
        2,
    ]


@pytest.mark.parametrize(
    "device",
    [deck(may_answer=False), Device("A", deck().slots[:5], True)],
    ids=["OpenDeck or a PNG", "five keys"],
)
def test_where_the_view_cannot_be_shown_a_hold_shows_details(device):
    desk = Desk(*SESSIONS, devices=[device], requests=(bash("ls"),))
    desk.press(0, hold=0.5)
    assert (desk.board.can_answer, type(desk.faces[0])) == (False, Detail)


@pytest.mark.parametrize("asked", [question("Red", "Blue"), bash("ls " * 500)], ids=["question", "too long"])
def test_when_go_to_terminal_fails_the_sessions_key_says_so_also_on_a_later_page(asked):
    others = (session(pid, state=State.WAITING) for pid in range(2, 9))
    desk = Desk(*others, SESSIONS[0], requests=(asked,))
    desk.press(5)
    desk.press(2, hold=0.5)
    desk.confirm()
    desk.after(20)
    desk.board.show_failure(ActionFailed(desk.press(ALLOW), "no terminal"))
    assert desk.after(0)[2] == CANNOT_FOCUS


def test_a_remote_session_with_the_same_pid_gets_no_view():
    desk = Desk(session(1, host="devbox"), requests=(bash("ls"),))
    desk.press(0, hold=0.5)
    assert isinstance(desk.faces[0], Detail)


def test_the_view_is_on_the_held_device_alone():
    desk = Desk(*SESSIONS, devices=[deck(), deck("mk2", "B", 7)], requests=(bash("ls"),))
    desk.press(0, hold=0.5)
    assert [(picture.view, Choice.ALLOW in picture.faces.values()) for picture in desk.pictures.values()] == [
        (1, True),
        (None, False),
    ]


@pytest.mark.parametrize(
    ("letter", "escape"),
    [
        ("\n", r"\n"),
        ("\x1b", r"\x1b"),
        ("\u202e", "U+202E"),
        ("\u200b", "U+200B"),
        ("\xa0", r"\xa0"),
        ("\u0301", "U+0301"),
        ("\u3164", "U+3164"),
        ("\u2019", "U+2019"),
        ("\u2010", "U+2010"),
        ("\u02bc", "U+02BC"),
        ("東", "U+6771"),
        ("\ud83d", "U+D83D"),
    ],
)
def test_what_cannot_be_seen_as_it_is_is_escaped(letter, escape):
    glyphs = [glyph for line in opened(bash(f"a{letter}b")).faces[1].lines for glyph in line.glyphs]
    assert [glyph.text for glyph in glyphs if glyph.kind is GlyphKind.ESCAPE] == [escape]


@pytest.mark.parametrize(
    ("request_", "model"),
    [
        (bash("x" * 5000), "xl"),
        (bash("echo " * 40), "mini"),
        (bash("ls", **{"x" * 2000: ""}), "mk2"),
        (Request(id=1, pid=1, tool="x" * 2000), "mk2"),
        (Request(id=1, pid=1, tool="Other", fields=(("description", "x" * 2000),)), "mk2"),
        (bash("\n" * 1_000_000), "mk2"),
    ],
)
def test_what_does_not_fit_cannot_be_allowed(request_, model):
    desk = opened(request_, model=model)
    assert desk.faces[-3:] == [Choice.BACK, Choice.DENY, Choice.TOO_LONG]
    assert desk.faces[-4].number.endswith("/…")
    assert desk.press(ALLOW).session.key == SESSIONS[0].key


def test_a_lookalike_letter_and_a_value_that_is_no_string_are_marked():
    [_, command, _, timeout] = opened(bash("g\u0456t", timeout=Json("5"))).faces[1].lines
    assert [glyph.kind for glyph in command.glyphs] == [GlyphKind.LETTER, GlyphKind.FOREIGN, GlyphKind.LETTER]
    assert [(glyph.kind, glyph.text) for glyph in timeout.glyphs] == [
        (GlyphKind.ESCAPE, "json"),
        (GlyphKind.LETTER, "5"),
    ]


def test_a_finger_on_the_strip_does_not_turn_the_view_into_another():
    desk = opened(bash("ls"), bash("rm x", id=2, pid=2), model="plus")
    desk.handle(Tapped(desk.slot(9), desk.now, held=True))
    desk.confirm()
    desk.after(1)
    assert (read(desk.faces), desk.press(7)) == (["Bash", "command", "ls"], Allow(1))


@pytest.mark.parametrize("toml", ["brightness = 0", "dim_after = 3"])
def test_a_view_is_never_too_dark_to_read(toml):
    desk = Desk(*SESSIONS, toml=toml, requests=(bash("ls"),))
    desk.press(0, hold=0.5)
    desk.after(10)
    assert desk.brightness >= 40
    desk.after(30)
    assert desk.brightness <= 8


def test_only_bashs_description_is_left_out_and_the_keys_are_numbered():
    faces = opened(bash("make " * 20, description="x" * 5000, dangerouslyDisableSandbox="true")).faces
    assert read(faces) == ["Bash", "command", "make " * 20, "dangerouslyDisableSandbox", "true"]
    assert [face.number for face in faces if isinstance(face, RequestPage)] == [
        "",
        *(f"{n}/7" for n in range(1, 8)),
    ]


@pytest.mark.parametrize("model", ["mk2", "mini"])
def test_a_questions_options_are_just_before_the_last_three_keys(model):
    desk = opened(question("Red", "Blue"), model=model)
    assert ["".join(map(letter_of, face.lines[0].glyphs)) for face in desk.faces[-5:-3]] == ["Red", "Blue"]
    assert (read(desk.faces), desk.faces[ALLOW]) == (["Which colour?"], Choice.TERMINAL)
    assert desk.press(-4) == Choose(1, 1)


@pytest.mark.parametrize(
    "asked", [question("a", "b", "c"), question("a", "b" * 99), question("a", text="why " * 40)]
)
def test_a_question_that_does_not_fit_offers_no_option(asked):
    desk = opened(asked, model="mini")
    assert not any(isinstance(face, Option) for face in desk.faces)
    assert desk.press(ALLOW).session.key == SESSIONS[0].key


TEXT = st.text(max_size=20) | st.text("iW-/ \n\u202e", max_size=120)


@given(TEXT, st.lists(st.tuples(TEXT, TEXT), max_size=3), st.sampled_from(["mini", "mk2", "plus", "studio"]))
def test_with_allow_the_keys_say_all_and_no_break_hides_or_suggests_a_space(tool, fields, model):
    request = Request(id=1, pid=1, tool=tool, fields=tuple(fields))
    desk = opened(request, model=model)
    assert (Choice.ALLOW in desk.faces) <= (read(desk.faces) == all_of(request))
    pages = [face for face in desk.faces if isinstance(face, RequestPage)]
    assert all(len(page.name) + len(page.lines) <= 4 for page in pages)
    lines = [line for page in pages for line in page.lines]
    metrics = PAINTERS(desk.inputs.devices[0].slots[0])
    for line, following in zip(lines, [*lines[1:], None], strict=True):
        assert sum(map(metrics.share_of_line, line.glyphs)) <= 1
        shape = "".join(glyph.text if glyph.text == " " else glyph.kind.name[0] for glyph in line.glyphs)
        assert not re.search("(?<![LF]) | (?![LF])", shape), "a bare gap lies between two letters"
        if following and following.kind is line.kind:
            assert shape[-1] in "SJ" or line.glyphs[-1].text == r"\n"
    assert lines[0].kind is LineKind.HEADING


COMMANDS = ["ls", "git push", "rm -rf ~", "x" * 150, "x" * 5000]
STEP = st.one_of(
    st.tuples(st.just("ask"), st.sampled_from([1, 2]), st.sampled_from(COMMANDS)),
    st.tuples(
        st.sampled_from(["down", "up"]), st.sampled_from("AB"), st.sampled_from([0, 1, BACK, DENY, ALLOW])
    ),
    st.tuples(st.just("hold"), st.sampled_from([0, 1])),
    st.tuples(st.just("end"), st.integers(0, 3)),
    st.tuples(st.just("wait"), st.sampled_from([0.125, 0.375, 0.5, 29.5])),
    st.tuples(st.sampled_from(["unplug or plug", "send", "stall"]), st.sampled_from("AB")),
    st.tuples(st.just("exit or start"), st.sampled_from([1, 2])),
)
# The way to an allow, with anything at all between its steps.
WAY = [("ask", 1, "ls"), ("hold", 0), ("send", "A"), ("wait", 0.5), ("down", "A", ALLOW)]
DAYS = st.lists(st.lists(STEP, max_size=2), min_size=len(WAY), max_size=3 * len(WAY)).map(
    lambda noises: [
        step for noise, planned in zip(noises, WAY * 3, strict=False) for step in (*noise, planned)
    ]
)


class Day:
    """Two decks whose glass changes only when their surface gets round to sending."""

    def __init__(self):
        self.devices = {"A": deck(), "B": deck("mk2", "B", 7)}
        self.desk = Desk(*SESSIONS, devices=self.devices.values())
        self.glass, self.asked, self.allowed = {}, {}, []

    def step(self, verb, subject=None, detail=None):
        desk = self.desk
        requests, sessions = desk.inputs.requests, desk.inputs.report.sessions
        plugged = {device.id: device for device in desk.inputs.devices}
        if verb == "ask":
            request = self.asked[len(self.asked) + 1] = bash(detail, len(self.asked) + 1, subject)
            desk.change(requests=(*requests, request))
        elif verb == "end":
            desk.change(requests=requests[:subject] + requests[subject + 1 :])
        elif verb == "wait":
            desk.after(subject)
        elif verb == "hold" and plugged:
            self.check(next(iter(plugged)), subject, desk.down(subject))
            desk.after(0.5)
            desk.up(subject)
        elif verb == "exit or start":
            desk.show(*(each for each in SESSIONS if (each in sessions) != (each.pid == subject)))
        elif verb == "unplug or plug":
            self.glass.pop(subject, None)
            desk.change(
                devices=tuple(each for id, each in self.devices.items() if (id in plugged) != (id == subject))
            )
        elif verb == "send" and subject in plugged:
            picture = desk.pictures[subject]
            if self.glass.get(subject, (None,))[0] != picture:
                self.glass[subject] = picture, desk.now
                if picture.view:
                    desk.handle(ViewSent(subject, picture.view, desk.now))
        elif verb in ("down", "up") and subject in plugged:
            index = [slot.id for each in plugged.values() for slot in each.slots].index(
                plugged[subject].slots[detail].id
            )
            self.check(subject, detail if verb == "down" else None, getattr(desk, verb)(index))

    def check(self, device, key_down, action):
        if isinstance(action, Allow):
            picture, shown_at = self.glass[device]
            faces, request = list(picture.faces.values()), self.asked[action.request_id]
            assert key_down is not None
            assert faces[key_down] is Choice.ALLOW
            assert self.desk.now - shown_at >= 0.4
            assert (faces[0].name, read(faces)) == ((f"s{request.pid}",), all_of(request))
            assert request in self.desk.inputs.requests
            assert picture.view not in self.allowed
            self.allowed.append(picture.view)


def test_an_allow_only_follows_a_fresh_press_on_a_view_that_showed_that_request_whole():
    allows = []

    @settings(max_examples=400)
    @given(DAYS)
    def live(steps):
        day = Day()
        for step in steps:
            day.step(*step)
        allows.extend(day.allowed)

    live()
    assert len(allows) > 50, "the days must reach an allow, or they prove nothing"
