"""The answer view."""

import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from ringdeck.board.text.describe import CANNOT_FOCUS
from ringdeck.model.actions import ActionEnded, Focus
from ringdeck.model.devices import Device, Pressed, Tapped, ViewSent
from ringdeck.model.faces import Choice, GlyphKind, Notice, Option, RequestText, RequestTitle, SessionPanel
from ringdeck.model.focus import FocusOutcome, Reach
from ringdeck.model.requests import Allow, Choose, Deny, Json, Question, Request
from ringdeck.model.session import State, WaitingFor
from tests.harness.desk import PAINTERS, Desk, deck
from tests.harness.eye import all_of, read, read_lines
from tests.harness.values import session

BACK, DENY, ALLOW = -3, -2, -1
ASKS = {"state": State.WAITING, "waiting_for": WaitingFor.PERMISSION}
SESSIONS = session(1, **ASKS), session(2, **ASKS)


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


def edit(old, new, path="/work/s1/a.py", **fields):
    fields = {"file_path": path, "old_string": old, "new_string": new} | fields
    return Request(id=1, pid=1, tool="Edit", fields=tuple(fields.items()))


def turn(desk, key=1):
    assert desk.press(key) is None
    desk.confirm()
    desk.after(0.5)


def all_pages(desk):
    """Turns to the last page, and returns the faces of each."""
    pages = [desk.faces]
    while Choice.READ_ON in desk.faces:
        turn(desk)
        pages.append(desk.faces)
    return pages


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
    assert [desk.press(ALLOW), desk.press(1), desk.after(0.45) and desk.press(1).session.pid] == [
        None,
        None,
        2,
    ]


@pytest.mark.parametrize(
    ("device", "fields", "reason"),
    [
        (deck(may_answer=False), {}, "OpenDeck or another app"),
        (Device("A", deck().slots[:5], True), {}, "needs 6 keys"),
        (deck(), {"host": "devbox"}, "on another machine"),
        (deck(), {"agent": "pi"}, "not Claude Code"),
        (deck(), {"pid": 2, "waiting_for": WaitingFor.PLAN}, "it is a plan"),
        (deck(), {"pid": 2}, "subagent, or no hook"),
    ],
)
def test_a_hold_that_cannot_answer_says_why(device, fields, reason):
    desk = Desk(
        replace(SESSIONS[0], **fields), devices=[device], requests=(bash("ls"),), mods=frozenset({1, 2})
    )
    desk.press(0, hold=0.5)
    assert (desk.faces[0], desk.pictures["A"].view) == (Notice("answer in terminal", reason=reason), None)


@pytest.mark.parametrize("held", [0, 7, 12, 13, 14])
def test_the_held_key_names_the_session_and_does_what_a_tap_does(held):
    rule = f'[[key]]\nname = "s1"\nposition = {held + 1}\npress = ["go"]'
    desk = Desk(SESSIONS[0], devices=[deck("mk2")], requests=(bash("ls"),), toml=rule)
    desk.press(held, hold=0.5)
    desk.confirm()
    desk.after(0.5)
    others = desk.faces
    assert others.pop(held).name == ("s1",)
    assert (read(desk.faces), others[-3:]) == (all_of(bash("ls")), [Choice.BACK, Choice.DENY, Choice.ALLOW])
    assert (desk.press(held).command, desk.pictures["A"].view) == (("go",), None)


def test_after_a_hold_on_a_dial_the_first_key_stands_in():
    desk = Desk(*SESSIONS, devices=[deck("plus")], requests=(bash("ls"),))
    desk.press(8, hold=0.5)
    assert (type(desk.faces[0]), type(desk.faces[8])) == (RequestTitle, SessionPanel)


def test_350_characters_are_allowed_on_six_keys_once_every_page_has_been_shown():
    words = random.Random(1).choices(
        ["git", "-m", "--no-verify", "src/billing/invoice.py", "&&", "HOME"], k=99
    )
    request = bash(" ".join(words)[:350])
    desk = opened(request, model="mini")
    pages = [desk.faces]
    while desk.faces[ALLOW] is Choice.READ_ON:
        assert desk.press(ALLOW) is None
        desk.after(20)
        desk.press(2)
        assert [desk.press(2), desk.press(ALLOW)] == [None, None], "the new page has not been sent"
        desk.confirm()
        desk.after(0.5)
        pages.append(desk.faces)
    assert read(*pages) == all_of(request)
    turn(desk)
    assert (desk.faces[:3], desk.press(ALLOW)) == (pages[0][:3], Allow(1))


def test_eight_pages_are_the_most():
    assert len(all_pages(opened(bash("x\n" * 63), model="mini"))) == 8
    assert opened(bash("x\n" * 64), model="mini").faces[ALLOW] is Choice.TOO_LONG


def test_a_strip_carries_text_and_a_tap_on_it_turns_the_page():
    request = bash("make " * 200)
    desk = opened(request, model="plus")
    first = desk.faces
    assert all(isinstance(face, RequestText) for face in first[8:])
    assert desk.handle(Tapped(desk.slot(9), desk.now)) is None
    desk.confirm()
    desk.after(0.5)
    assert read(first, *all_pages(desk)) == all_of(request)
    assert isinstance(opened(request, model="neo").faces[8], SessionPanel), "its bar is too small"


def test_an_edit_is_its_changed_lines():
    old = ["def f():", *(f"    total_{n} = price * count + {n}" for n in range(5)), "    pass", "end", "last"]
    new = [
        "def f():",
        *(f"    total_{n} = round(price * {n})" for n in range(4)),
        "    pass",
        "end",
        "",
        "last",
    ]
    desk = opened(edit("\n".join(old), "\n".join(new), replace_all=Json("false")))
    changes = [*(f"-{line}" for line in old[1:6]), *(f"+{line}" for line in new[1:5]), "2 same", "+"]
    assert read(*all_pages(desk)) == ["Edit", "file_path", "a.py", *changes]
    assert desk.press(ALLOW) == Allow(1)
    assert read(opened(edit("a\n", "a\n\n", replace_all=Json("true"))).faces)[3:] == [
        "replace_all",
        "true",
        "+",
    ]
    assert read(opened(edit("a", Json("1"))).faces)[3:] == ["old_string", "a", "new_string", "1"]


@pytest.mark.parametrize(
    "path", ["/work/s12/a", "/work/s1/../a", "/work/s1//etc/a", "/work/s1/~/a", "/work/s1/", "/etc/a"]
)
def test_a_path_that_could_be_misread_stays_whole(path):
    assert read(opened(edit("a", "b", path)).faces)[2] == path


@pytest.mark.parametrize("asked", [question("Red"), bash("ls " * 5000)], ids=["question", "too long"])
def test_when_go_to_terminal_fails_the_sessions_key_says_so_also_on_a_later_page(asked):
    others = (session(pid, state=State.WAITING) for pid in range(2, 9))
    desk = Desk(*others, SESSIONS[0], requests=(asked,))
    desk.press(5)
    desk.after(0.5)
    desk.press(2, hold=0.5)
    desk.confirm()
    desk.after(20)
    desk.board.handle(ActionEnded(desk.press(ALLOW), FocusOutcome(Reach.NOT_THERE)))
    assert desk.after(0)[2] == CANNOT_FOCUS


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
        (bash("x" * 15_000), "xl"),
        (bash("echo " * 200), "mini"),
        (bash("ls", **{"x" * 5000: ""}), "mk2"),
        (Request(id=1, pid=1, tool="x" * 5000), "mk2"),
        (Request(id=1, pid=1, tool="Other", fields=(("description", "x" * 5000),)), "mk2"),
        (bash("\n" * 1_000_000), "mk2"),
        (bash("ls" + " " * 40_000 + "; rm x"), "mk2"),
        (edit("a\n" * 99_999, "b\n" * 99_999), "xl"),
    ],
)
def test_what_does_not_fit_cannot_be_allowed(request_, model):
    desk = opened(request_, model=model)
    assert desk.faces[-3:] == [Choice.BACK, Choice.DENY, Choice.TOO_LONG]
    assert desk.faces[1].number == "1/…"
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
    numbers = [face.number for face in faces if isinstance(face, RequestText)]
    assert numbers == [f"{n}/{len(numbers)}" for n in range(1, len(numbers) + 1)]


def labels_of(faces):
    return ["".join(read_lines(face.lines)) for face in faces if isinstance(face, Option)]


@pytest.mark.parametrize(
    ("model", "count", "controls"),
    [("mk2", 4, 3), ("mini", 2, 1), ("mini", 3, 1), ("mini", 4, 1)],
)
def test_a_questions_options_lie_just_before_the_controls_that_there_is_room_for(model, count, controls):
    options = ["Red", "Blue", "Sea green", "Grey"][:count]
    desk = opened(question(*options, text="Which  colour?\n"), model=model)
    assert labels_of(desk.faces[-controls - count : -controls]) == options
    assert desk.faces[-controls:] == [Choice.BACK, Choice.DENY, Choice.TERMINAL][:controls]
    assert read(desk.faces) == ["Which colour?"]
    assert desk.press(-controls - 1) == Choose(1, count - 1)


def test_an_option_is_dim_and_dead_until_all_of_its_question_has_been_shown():
    desk = opened(question("a", "b", "c", text="why " * 16), model="mini")
    assert (desk.faces[2].is_dim, desk.press(2)) == (True, None)
    turn(desk)
    assert (desk.faces[2].is_dim, desk.press(2)) == (False, Choose(1, 0))


def test_long_options_are_cut_to_where_they_differ():
    shared = "Put a unique index on the id of each event and then "
    labels = labels_of(opened(question(shared + "keep it", shared + "drop it", "Do " + shared)).faces)
    assert labels[:2] == ["Put… keep it", "Put… drop it"]
    assert re.fullmatch("Do Put a unique .*…", labels[2])


@pytest.mark.parametrize(
    "asked", [question(*"abcde"), question("a b", "a  b"), question("a", text="why " * 400)]
)
def test_a_question_that_does_not_fit_or_has_twin_options_offers_none(asked):
    desk = opened(asked, model="mini")
    assert labels_of(desk.faces) == []
    assert desk.press(ALLOW).session.key == SESSIONS[0].key


TEXT = st.text(max_size=20) | st.text("iW-/,  \n\u202e", max_size=120)


@given(TEXT, st.lists(st.tuples(TEXT, TEXT), max_size=3), st.sampled_from(["mini", "mk2", "plus", "studio"]))
def test_with_allow_the_pages_say_all_and_no_break_hides_or_suggests_a_space(tool, fields, model):
    request = Request(id=1, pid=1, tool=tool, fields=tuple(fields))
    desk = opened(request, model=model)
    pages = all_pages(desk)
    assert (Choice.ALLOW in desk.faces) <= (read(*pages) == all_of(request))
    for faces in pages:
        for slot, face in zip(desk.inputs.devices[0].slots, faces, strict=True):
            lines = getattr(face, "lines", ())
            assert len(lines) <= (3 if isinstance(face, RequestTitle) else 4)
            for line in lines:
                assert sum(map(PAINTERS(slot).share_of_line, line.glyphs)) <= 1.000001
                shape = "".join(
                    glyph.text if glyph.text == " " else glyph.kind.name[0] for glyph in line.glyphs
                )
                assert not re.search("(?<![LF]) | (?![LF])", shape), "a bare gap lies between two letters"
