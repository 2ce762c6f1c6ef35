"""Tool calls, plans and questions in a view: what the keys show, and what each control sends."""

import random

import pytest
from msgspec.structs import replace

from ringdeck.board.text.describe import CANNOT_FOCUS
from ringdeck.model.actions import ActionEnded, Focus
from ringdeck.model.acts import Answer, Progress, Stage
from ringdeck.model.decks import MODELS
from ringdeck.model.devices import Device, Pressed, Released, Tapped, ViewSent
from ringdeck.model.faces import Blank, Control, DimControl, Notice, Title, ViewText
from ringdeck.model.focus import FocusOutcome, Reach
from ringdeck.model.requests import Edit, Field, Form, Plan, Request, ToolCall, TooLong
from ringdeck.model.session import State
from tests.harness.desk import Desk, deck
from tests.harness.eye import all_of, labels_of, read
from tests.harness.values import session
from tests.harness.views import (
    ALLOW,
    ASKS,
    BACK,
    DENY,
    bash,
    form,
    hold,
    link,
    mark,
    notes_of,
    opened,
    question,
    read_on,
    settle,
    tap,
    turn,
)

SESSIONS = session(1, **ASKS), session(2, **ASKS)
CONTROLS = [Control.BACK, Control.DENY, Control.ALLOW]


def sent(answer):
    return (answer.allows, *answer.choices) if isinstance(answer, Answer) else answer


def test_a_hold_opens_the_oldest_request_and_a_tap_still_focuses():
    desk = Desk(*SESSIONS, devices=[deck("mk2")], linked=link(bash("a"), pid=2) | link(bash("b"), bash("c")))
    assert isinstance(desk.press(0), Focus)
    assert (hold(desk).faces[0].name, read(desk.faces)) == (("s1",), ["Bash", "command", "b"])
    answer = desk.press(ALLOW)
    assert (answer.pid, answer.session_id, answer.request_id, answer.deadline) == (
        1,
        "id",
        "r1",
        desk.now + 1.875,
    )


@pytest.mark.parametrize(("key", "answer"), [(BACK, None), (DENY, (False,)), (ALLOW, (True, ()))])
def test_each_control_answers_once_and_closes_the_view(key, answer):
    desk = opened(bash("ls"))
    assert [sent(desk.press(key)), desk.names[0], desk.press(key)] == [answer, "s1", None]


@pytest.mark.parametrize("model", MODELS)
def test_the_controls_are_the_last_three_keys_and_only_a_held_one_moves(model):
    count = MODELS[model].key_count
    for held in range(count):
        rule = f'key = [{{name = "s1", position = {held + 1}, press = ["go"]}}]'
        desk = hold(Desk(SESSIONS[0], devices=[deck(model)], linked=link(bash("ls")), toml=rule), held)
        places = [count - 4 if key == held else key for key in range(count - 3, count)]
        assert [desk.faces[key] for key in places] == CONTROLS
        assert (desk.faces[held].name, read(desk.faces)) == (("s1",), all_of(bash("ls")))
        assert (desk.press(held).command, desk.pictures["A"].view) == (("go",), None)


def test_a_press_counts_only_from_400_ms_after_the_last_picture_was_sent():
    desk = Desk(*SESSIONS, linked=link(bash("ls")))
    desk.press(0, hold=0.5)
    desk.after(5)
    assert desk.press(ALLOW) is None, "the surface has not sent it"
    desk.handle(ViewSent("A", desk.pictures["A"].view + 1, desk.now - 1))
    assert desk.press(ALLOW) is None, "that was another view"
    desk.confirm()
    desk.after(0.5)
    for since, answer in ((0.39, None), (0.41, (True, ()))):
        desk.handle(Pressed(desk.slot(ALLOW), desk.now - 0.5 + since))
        assert sent(desk.up(ALLOW)) == answer


def test_a_tap_is_no_hold_though_word_of_its_end_comes_late():
    desk = opened(bash("ls"))
    desk.down(ALLOW)
    desk.after(0.75)
    assert desk.handle(Released(desk.slot(ALLOW), desk.now - 0.5)).allows


@pytest.mark.parametrize(
    "ending",
    [
        lambda desk: desk.change(linked=link(requests=(Request("r2", bash("ls")),))),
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
    assert (desk.pictures["A"].view, desk.press(ALLOW), desk.press(1)) == (None, None, None)
    desk.after(0.45)
    assert desk.press(1).session.pid == 2


@pytest.mark.parametrize(
    ("device", "fields", "linked", "reason"),
    [
        (deck(may_answer=False), {}, link(bash("ls")), "another app can press keys"),
        (Device("A", deck().slots[:5], True), {}, link(bash("ls")), "answering takes 6 keys"),
        (deck(), {"host": "devbox"}, link(bash("ls")), "on another machine"),
        (deck(), {}, link(bash("ls"), session_id="another"), "answering is off there"),
        (deck(), {}, link(may_answer=False), "answering is off there"),
        (deck(), {}, link(), "the deck can't show this"),
    ],
)
def test_a_hold_that_cannot_answer_says_why(device, fields, linked, reason):
    desk = hold(Desk(replace(SESSIONS[0], **fields), devices=[device], linked=linked))
    assert (desk.faces[0], desk.pictures["A"].view) == (Notice("answer in terminal", reason=reason), None)


def test_350_characters_are_allowed_on_six_keys_once_every_page_has_been_shown():
    words = random.Random(1).choices(
        ["git", "-m", "--no-verify", "src/billing/invoice.py", "&&", "HOME"], k=99
    )
    call = bash(" ".join(words)[:350])
    desk = opened(call, model="mini")
    pages = [desk.faces]
    while isinstance(desk.faces[ALLOW], DimControl):
        assert desk.press(ALLOW) is None
        desk.after(20)
        desk.press(1)
        assert [desk.press(1), desk.press(ALLOW)] == [None, None], "the new page has not been sent"
        pages.append(settle(desk).faces)
    assert read(*pages) == all_of(call)
    turn(desk)
    assert (desk.faces[:3], desk.press(ALLOW).allows) == (pages[0][:3], True)


def test_eight_pages_are_the_most():
    assert len(read_on(opened(bash("x\n" * 63), model="mini"))) == 8
    assert opened(bash("x\n" * 64), model="mini").faces[ALLOW] is Control.TOO_LONG


@pytest.mark.parametrize(
    ("asks", "model"),
    [
        (bash("x" * 15_000), "xl"),
        (ToolCall("Bash", (Field("x" * 5000, ""),)), "mk2"),
        (ToolCall("x" * 5000), "mk2"),
        (bash("\n" * 1_000_000), "mk2"),
        (bash("ls" + " " * 40_000 + "; rm x"), "mk2"),
        (ToolCall("Edit", edit=Edit("a\n" * 99_999, "b\n" * 99_999)), "mk2"),
        (form("a", text="why " * 400), "mini"),
        (form(*map(str, range(1000))), "mk2"),
        (TooLong(), "mk2"),
    ],
    ids=range(9),
)
def test_what_does_not_fit_cannot_be_allowed(asks, model):
    desk = opened(asks, model=model)
    assert desk.faces[-3:] == [Control.BACK, Control.DENY, Control.TOO_LONG]
    assert desk.press(ALLOW).session.key == SESSIONS[0].key


def test_when_go_to_terminal_fails_the_sessions_key_says_so_also_on_a_later_page():
    others = (session(pid, state=State.WAITING) for pid in range(2, 9))
    desk = Desk(*others, SESSIONS[0], linked=link(TooLong()))
    desk.press(5)
    desk.after(0.5)
    hold(desk, 2).after(20)
    desk.handle(ActionEnded(desk.press(ALLOW), FocusOutcome(Reach.NOT_THERE)))
    assert desk.faces[2] == CANNOT_FOCUS


def test_a_strip_carries_text_and_a_tap_on_it_turns_the_page():
    call = bash("make " * 200)
    desk = opened(call, model="plus")
    first = desk.faces
    assert all(isinstance(face, ViewText) for face in first[8:])
    assert desk.handle(Tapped(desk.slot(9), desk.now)) is None
    assert read(first, *read_on(settle(desk))) == all_of(call)
    assert opened(call, model="neo").faces[8] == Blank(), "its bar is too small"


def test_the_view_is_on_the_held_device_alone():
    desk = hold(Desk(*SESSIONS, devices=[deck(), deck("mk2", "B", 7)], linked=link(bash("ls"))))
    shown = [(picture.view, Control.ALLOW in picture.faces.values()) for picture in desk.pictures.values()]
    assert shown == [(1, True), (None, False)]


@pytest.mark.parametrize("toml", ["brightness = 0", "dim_after = 3"])
def test_a_view_is_never_too_dark_to_read(toml):
    desk = hold(Desk(session(1), toml=toml, linked=link(bash("ls"))))
    desk.after(10)
    assert desk.brightness >= 40
    desk.after(30)
    assert desk.brightness <= 8


@pytest.mark.parametrize("model", ["mini", "mk2", "plus"])
def test_a_rule_is_granted_only_while_it_is_marked_and_shown(model):
    call = bash("npm test && git push", rule=("npm test *", "git push *"))
    desk = mark(opened(call, model=model), "Don't ask again")
    assert read(*read_on(desk), of_choice=True)[1:] == ["+npm test *", "+git push *"]
    assert sent(tap(desk, Control.ALLOW_ALWAYS)) == (True, (0,))
    twice = mark(mark(opened(call, model=model), "Don't ask again"), "Don't ask again")
    assert (read(twice.faces, of_choice=True), sent(tap(twice, Control.ALLOW))) == ([], (True, ()))
    assert sent(tap(mark(opened(call, model=model), "Don't ask again"), Control.DENY)) == (False,)


def test_a_long_rule_is_not_granted_before_its_end_has_been_shown():
    desk = mark(opened(bash("ls", rule=("git push " * 20,)), model="mini"), "Don't ask again")
    assert tap(desk, ALLOW) is None
    assert read(*read_on(desk), of_choice=True)[1] == "+" + "git push " * 20
    assert sent(tap(desk, ALLOW)) == (True, (0,))


def test_a_plan_is_its_headings_and_needs_no_reading():
    plan = Plan("Intro\n# Use Redis\ntext\n```sh\n# no heading\n```\n## Add the client\n" + "## More\n" * 99)
    assert read(opened(plan, model="xl").faces)[1].startswith("Use Redis • Add the client • More")
    assert read(opened(plan, model="xl").faces)[-1] == "The rest is in the terminal."
    assert read(opened(Plan("Just do it.\nNow.")).faces)[1] == "Just do it."
    for each in (plan, Plan()):
        assert sent(tap(opened(each, model="mini"), Control.APPROVE)) == (True, ())
    assert sent(tap(mark(opened(plan), "Accept edits"), Control.APPROVE_EDITS)) == (True, (0,))
    assert sent(tap(opened(plan), Control.KEEP_PLANNING)) == (False,)


@pytest.mark.parametrize("model", ["mini", "mk2", "neo", "plus"])
def test_a_form_is_sent_only_with_its_last_answer_and_back_returns_to_the_one_before(model):
    questions = question("Red", "Blue", "Grey"), question("Lint", "Test", "Build", "Ship", takes_several=True)
    desk = opened(Form(questions), model=model)
    last = MODELS[model].key_count - 1
    assert tap(desk, last) is None, "nothing is marked"
    assert tap(mark(mark(desk, "Red"), "Blue"), Control.ANSWER) is None
    assert (read(desk.faces)[0], tap(desk, last)) == ("question 2/2", None)
    assert (tap(desk, Control.BACK), read(desk.faces)[0]) == (None, "question 1/2")
    tap(mark(desk, "Grey"), Control.ANSWER)
    for label in ("Ship", "Test", "Lint", "Test"):
        mark(desk, label)
    assert sent(tap(desk, Control.ANSWER)) == (True, (2,), (0, 3))


def test_choices_end_just_before_the_controls_and_may_be_marked_in_quick_succession():
    desk = opened(form("Red", "Blue", "Grey", takes_several=True))
    assert labels_of(desk.faces[9:12]) == ["Red", "Blue", "Grey"]
    assert [desk.press(9), desk.press(11), desk.press(ALLOW)] == [None] * 3
    assert sent(settle(desk).press(ALLOW)) == (True, (0, 2))


def test_a_marked_option_shows_its_whole_label_and_its_description():
    long = "Do not delete any of the old sessions that are on the staging server"
    desk = opened(form(("Option C", "Delete existing sessions"), long, long.replace("not ", "")))
    assert [label[:13] for label in labels_of(desk.faces)[1:]] == ["Do not delete", "Do delete any"]
    assert read(mark(desk, "Option C").faces, of_choice=True) == ["Delete existing sessions"]
    tap(desk, 10)
    assert read(desk.faces, of_choice=True) == [long]


def test_options_that_read_alike_show_how_they_differ_once_marked():
    desk = opened(form("a b", "a  b"))
    assert [tap(desk, key) or read(desk.faces, of_choice=True) for key in (10, 11)] == [["a b"], ["a  b"]]


def test_on_a_plus_no_choice_lies_within_the_question():
    desk = opened(
        form("a", "b", text="Which of these two would you rather have, and why? " * 3), model="plus"
    )
    assert all(at >= 8 for at, face in enumerate(desk.faces) if isinstance(face, ViewText))
    assert labels_of(desk.faces) == ["a", "b"]


def test_a_subagents_request_says_whose_it_is():
    desk = hold(Desk(SESSIONS[0], linked=link(requests=(Request("r1", bash("ls"), subagent="Explore"),))))
    assert notes_of(desk.faces) == ("from Explore",)


def test_after_a_hold_on_a_dial_the_first_key_stands_in():
    desk = hold(Desk(*SESSIONS, devices=[deck("plus")], linked=link(bash("ls"))), 8)
    assert isinstance(desk.faces[0], Title)


@pytest.mark.parametrize(
    ("asks", "key", "stages", "says"),
    [
        (bash("ls"), ALLOW, [Stage.ALLOWED], "allowed"),
        (bash("ls"), DENY, [Stage.BEGUN, Stage.DENIED], "denied"),
        (Plan(), ALLOW, [Stage.ALLOWED], "approved"),
        (bash("ls"), DENY, [Stage.ALLOWED], Notice("allowed", True, "the terminal was first")),
        (bash("ls"), ALLOW, [Stage.LATE], Notice("can't answer", True, "it has moved on")),
        (bash("ls"), ALLOW, [], "asking"),
    ],
)
def test_the_key_says_what_the_agent_did_and_then_how_many_requests_are_left(asks, key, stages, says):
    desk = Desk(SESSIONS[0], linked=link(asks, bash("a"), bash("b")))
    assert desk.faces[0].words == "3 requests"
    answer = hold(desk).press(key)
    desk.change(linked=link(requests=desk.inputs.linked[1].requests[1:]))
    for stage in stages:
        desk.handle(Progress(answer.id, stage))
    assert getattr(desk.faces[0], "words", desk.faces[0]) == says
    desk.after(3)
    assert desk.after(3)[0].words == "2 requests"
