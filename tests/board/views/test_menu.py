"""The menu, and what a key says of an act."""

import pytest
from msgspec.structs import replace

from ringdeck.model.actions import Focus
from ringdeck.model.acts import ActKind, Progress, Stage
from ringdeck.model.devices import Device
from ringdeck.model.faces import Blank, Control, Detail, DimControl, Notice, Title
from ringdeck.model.reading import Note
from ringdeck.model.session import State
from tests.harness.desk import Desk, deck
from tests.harness.eye import label_on, labels_of, read
from tests.harness.values import config, session
from tests.harness.views import AT_REST, AT_WORK, bash, hold, link, mark, tap, turn

IDLE = session(1, since=1.0)
WORKING = replace(IDLE, state=State.WORKING, since=2.0)
COMPACTED = replace(IDLE, reading=replace(IDLE.reading, tokens_used=None, pct_used=None, note=Note.COMPACTED))
CLEARED = replace(IDLE, reading=replace(IDLE.reading, session_id="another"))


def held(shown=IDLE, **options):
    linked = link(acts=AT_WORK if shown is WORKING else AT_REST, turn="t1")
    return hold(Desk(shown, **{"linked": linked, "devices": [deck("mk2")]} | options))


def do(desk, what):
    if what != "Stop":
        mark(desk, what)
    return desk.press(-2 if what == "Stop" else -1)


def says(desk, act=None, *stages):
    for stage in stages:
        desk.handle(Progress(act.id, stage))
    face = desk.after(0)[0]
    return f"{face.text} {face.reason}".strip() if isinstance(face, Notice) else face.caption


@pytest.mark.parametrize("agent", ["claude", "opencode", "some new agent"])
def test_at_rest_the_menu_has_compact_and_the_prompts_and_sends_only_a_marked_one(agent):
    desk = held(replace(IDLE, agent=agent), toml='prompts = ["go", "test"]')
    assert (type(desk.faces[0]), labels_of(desk.faces[9:12])) == (Title, ["Compact", "go", "test"])
    assert desk.faces[-3:] == [Control.BACK, Blank(), DimControl(Control.COMPACT, "mark a choice first")]
    assert [tap(desk, -1), tap(desk, -2)] == [None, None]
    act = tap(mark(mark(desk, "Compact"), "test"), Control.SEND)
    assert (act.kind, act.text, act.turn) == (ActKind.PROMPT, "test", "t1")


def test_at_work_it_has_only_stop():
    desk = held(WORKING, linked=link(acts=AT_WORK, last_reply="An old reply"))
    assert desk.faces[1:] == [*[Blank()] * 11, Control.BACK, Control.STOP, Blank()]
    assert tap(desk, Control.STOP).kind is ActKind.STOP


def test_with_a_subagent_in_the_background_it_has_all_that_the_script_can_do():
    desk = held(linked=link(acts=AT_REST | AT_WORK))
    assert labels_of(desk.faces) == ["Compact", "continue"]
    assert tap(mark(desk, "Compact"), Control.STOP).kind is ActKind.STOP


def test_with_no_reading_compact_is_dim_and_keeps_its_key():
    desk = held(COMPACTED)
    assert (labels_of(desk.faces), desk.faces[10].is_dim) == (labels_of(held().faces), True)
    assert [tap(desk, 10), tap(desk, -1)] == [None, None]


@pytest.mark.parametrize("model", ["mini", "mk2", "plus", "xl"])
def test_the_first_page_ends_with_the_end_of_the_last_reply(model):
    reply = "Some words before. " * 100 + "Shall I push?"
    [text] = read(held(linked=link(acts=AT_REST, last_reply=reply), devices=[deck(model)]).faces)
    assert text.startswith("… ")
    assert reply.endswith(text[2:])
    assert len(text) > 40


def test_a_marked_prompt_shows_all_that_its_key_had_to_cut():
    start = "Run all of the tests, mend whatever fails, and then commit"
    desk = held(toml=f'prompts = ["{start}", "{start} and push to production"]')
    tap(desk, 11)
    assert read(desk.faces, of_choice=True) == [f"{start} and push to production"]


def test_a_prompt_is_not_sent_while_another_is_in_sight():
    desk = mark(held(devices=[deck("mini")], toml='prompts = ["push", "test"]'), "push")
    turn(desk)
    assert (labels_of(desk.faces), tap(desk, -1)) == (["test"], None)


@pytest.mark.parametrize("count", [3, 4, 5])
def test_with_few_keys_one_steps_through_the_acts_and_the_last_does_it(count):
    desk = held(devices=[Device("A", deck().slots[:count], True)], linked=link(acts=AT_REST | AT_WORK))
    assert tap(desk, -1) is None
    stepped = [tap(desk, -2) or (label_on(desk.faces[-2]), desk.faces[-1]) for _ in range(4)]
    compact = "Compact", Control.COMPACT
    assert stepped == [compact, ("continue", Control.SEND), ("Stop", Control.STOP), compact]
    assert (Control.BACK in desk.faces, tap(desk, -1).kind) == (count > 3, ActKind.COMPACT)


@pytest.mark.parametrize(
    ("shown", "options"),
    [
        (IDLE, {"linked": link(pid=2, acts=AT_REST)}),
        (IDLE, {"linked": link()}),
        (CLEARED, {}),
        (COMPACTED, {"toml": "prompts = []"}),
        (IDLE, {"devices": [deck(may_answer=False)]}),
        (IDLE, {"devices": [Device("A", deck().slots[:2], True)]}),
        (replace(IDLE, host="devbox"), {}),
        (IDLE.gone_stale(Note.NOT_ANSWERING), {}),
    ],
    ids=["no script", "no act", "cleared", "nothing to do", "OpenDeck", "two keys", "remote", "stale"],
)
def test_without_a_menu_a_hold_shows_details(shown, options):
    assert isinstance(held(shown, **options).faces[0], Detail)


@pytest.mark.parametrize(
    "ending",
    [
        lambda desk: desk.change(linked=link(acts=AT_WORK, turn="t1")),
        lambda desk: desk.change(linked=link(acts=AT_REST, turn="t2")),
        lambda desk: desk.change(linked=link(bash("ls"), acts=AT_REST, turn="t1")),
        lambda desk: desk.change(linked={}),
        lambda desk: desk.show(CLEARED),
        lambda desk: desk.show(COMPACTED),
        lambda desk: desk.change(config=config('prompts = ["other"]')),
        lambda desk: desk.after(9.5),
        lambda desk: desk.press(-3),
    ],
)
def test_the_menu_closes_when_what_it_has_changes(ending):
    desk = mark(held(), "continue")
    ending(desk)
    assert (desk.pictures["A"].view, desk.press(-1)) == (None, None)


def test_a_reply_leaves_the_menu_open_and_the_held_key_goes_to_the_terminal():
    desk = held(WORKING)
    desk.show(session(1, tokens=150_000, state=State.WORKING, since=2.0))
    assert Control.STOP in desk.faces
    assert isinstance(desk.press(0), Focus)


def test_a_compaction_is_done_only_when_the_files_say_so():
    desk = held()
    act = do(desk, "Compact")
    assert (act.kind, act.pid, act.session_id, act.deadline) == (ActKind.COMPACT, 1, "id", desk.now + 1.875)
    assert [says(desk), says(desk, act, Stage.BEGUN)] == ["asking", "compacting"]
    desk.after(200)
    desk.press(0, hold=0.5)
    assert desk.pictures["A"].view is None, "one act at a time"
    desk.after(5)
    assert says(desk, act, Stage.ENDED) == "compacting"
    desk.show(COMPACTED)
    assert says(desk) == "compacted"
    assert desk.after(3)[0].caption == ""


@pytest.mark.parametrize(
    ("what", "stages", "then", "seconds", "words"),
    [
        ("Compact", [Stage.BEGUN, Stage.ENDED], IDLE, 5, "not compacted"),
        ("Compact", [], COMPACTED, 2.5, "can't compact no reply"),
        ("Compact", [Stage.BEGUN, Stage.FAILED], IDLE, 0, "can't compact see the terminal"),
        ("continue", [Stage.LATE], WORKING, 0, "can't send it has moved on"),
        ("continue", [Stage.ENDED], WORKING, 0, "sent"),
        ("continue", [Stage.ENDED], IDLE, 5, "no turn began"),
        ("continue", [Stage.BEGUN], IDLE, 60, "outcome unknown see the terminal"),
        ("continue", [Stage.ENDED], replace(CLEARED, since=9.0), 0, "sending"),
        ("continue", [Stage.ENDED], WORKING.gone_stale(Note.NOT_ANSWERING), 0, "sending"),
        ("Stop", [Stage.BEGUN, Stage.ENDED], IDLE, 0, "stopped"),
        ("Stop", [Stage.BEGUN, Stage.ENDED], WORKING, 5, "still working"),
    ],
)
def test_the_key_says_how_an_act_went_by_the_live_files_of_its_conversation(
    what, stages, then, seconds, words
):
    desk = held(WORKING if what == "Stop" else IDLE)
    says(desk, do(desk, what), *stages)
    desk.show(then)
    desk.after(seconds)
    assert says(desk) == words
