"""The menu, and what a key says of an act."""

import pytest
from msgspec.structs import replace

from ringdeck.model.actions import Focus
from ringdeck.model.acts import ActKind, ActProgress, ActStage
from ringdeck.model.devices import Device
from ringdeck.model.faces import Blank, Choice, Detail, MenuTitle, Notice, Option
from ringdeck.model.reading import Note
from ringdeck.model.requests import Request
from ringdeck.model.session import State
from tests.harness.desk import Desk, deck
from tests.harness.eye import read_lines
from tests.harness.values import config, session

IDLE = session(1, since=1.0)
WORKING = replace(IDLE, state=State.WORKING, since=2.0)
COMPACTED = replace(IDLE, reading=replace(IDLE.reading, tokens_used=None, pct_used=None, note=Note.COMPACTED))
CLEARED = replace(IDLE, reading=replace(IDLE.reading, session_id="another"))


def held(shown=IDLE, **options):
    desk = Desk(shown, **{"mods": frozenset({1})} | options)
    desk.press(0, hold=0.5)
    desk.confirm()
    desk.after(0.5)
    return desk


def menu_of(desk):
    assert (type(desk.faces[0]), desk.faces[0].name, desk.faces[-1]) == (MenuTitle, ("s1",), Choice.BACK)
    offers = [face for face in desk.faces[1:-1] if face != Blank()]
    return [read_lines(face.lines)[0] if isinstance(face, Option) else face for face in offers]


def says(desk, act=None, *stages):
    for stage in stages:
        desk.board.handle(ActProgress(act.id, stage))
    face = desk.after(0)[0]
    return f"{face.text} {face.reason}".strip() if isinstance(face, Notice) else face.caption


@pytest.mark.parametrize(
    ("shown", "offers"),
    [
        (IDLE, [Choice.COMPACT, "go", "test"]),
        (replace(IDLE, state=State.ERROR), [Choice.COMPACT, "go", "test"]),
        (COMPACTED, ["go", "test"]),
        (WORKING, [Choice.STOP]),
    ],
)
def test_a_menu_offers_what_can_be_done_now(shown, offers):
    assert menu_of(held(shown, toml='prompts = ["go", "test"]')) == offers


def test_three_keys_hold_one_offer_and_prompts_never_read_the_same():
    assert menu_of(held(devices=[Device("A", deck().slots[:3], True)])) == [Choice.COMPACT]
    assert menu_of(held(toml='prompts = ["a b", "a  b"]'))[1:] == ["1. a b", "2. a b"]


@pytest.mark.parametrize(
    ("shown", "options"),
    [
        (IDLE, {"mods": frozenset({2})}),
        (IDLE, {"devices": [deck(may_answer=False)]}),
        (IDLE, {"devices": [Device("A", deck().slots[:2], True)]}),
        (replace(IDLE, host="devbox"), {}),
        (replace(IDLE, agent="pi"), {}),
        (IDLE.gone_stale(Note.NOT_ANSWERING), {}),
    ],
    ids=["no mod", "OpenDeck", "two keys", "remote", "another agent", "stale"],
)
def test_without_a_menu_a_hold_shows_details(shown, options):
    assert isinstance(held(shown, **options).faces[0], Detail)


@pytest.mark.parametrize(
    "ending",
    [
        lambda desk: desk.show(WORKING),
        lambda desk: desk.show(CLEARED),
        lambda desk: desk.show(COMPACTED),
        lambda desk: desk.change(mods=frozenset()),
        lambda desk: desk.change(config=config('prompts = ["other"]')),
        lambda desk: desk.change(requests=(Request(id=1, pid=1, tool="Bash"),)),
        lambda desk: desk.after(9.5),
        lambda desk: desk.press(-1),
    ],
)
def test_the_menu_closes_when_what_it_offers_changes(ending):
    desk = held()
    ending(desk)
    assert (desk.pictures["A"].view, desk.press(1)) == (None, None)


def test_a_reply_leaves_the_menu_open_and_the_held_key_goes_to_the_terminal():
    desk = held(WORKING)
    desk.show(session(1, tokens=150_000, state=State.WORKING, since=2.0))
    assert menu_of(desk) == [Choice.STOP]
    assert isinstance(desk.press(0), Focus)


def test_a_compaction_is_done_only_when_the_files_say_so():
    desk = held()
    pressed_at = desk.now
    act = desk.press(1)
    assert (act.kind, act.pid, act.session_id, act.deadline) == (ActKind.COMPACT, 1, "id", pressed_at + 2)
    assert [says(desk), says(desk, act, ActStage.BEGUN)] == ["asking", "compacting"]
    desk.after(200)
    desk.press(0, hold=0.5)
    assert desk.pictures["A"].view is None, "one act at a time"
    desk.after(5)
    assert says(desk, act, ActStage.ENDED) == "compacting"
    desk.show(COMPACTED)
    assert says(desk) == "compacted"
    assert desk.after(3)[0].caption == ""


@pytest.mark.parametrize(
    ("shown", "key", "stages", "then", "seconds", "words"),
    [
        (IDLE, 1, [ActStage.BEGUN, ActStage.ENDED], IDLE, 5, "not compacted"),
        (IDLE, 1, [], COMPACTED, 2.5, "can't compact no answer"),
        (IDLE, 1, [ActStage.BEGUN, ActStage.DIALOG_OPEN], IDLE, 0, "can't compact a dialog is open"),
        (IDLE, 2, [ActStage.BEGUN, ActStage.BUSY], WORKING, 0, "can't send it is working"),
        (IDLE, 2, [ActStage.BEGUN, ActStage.ENDED], WORKING, 0, "sent"),
        (IDLE, 2, [ActStage.BEGUN, ActStage.ENDED], IDLE, 5, "no turn began"),
        (IDLE, 2, [ActStage.BEGUN], IDLE, 60, "outcome unknown see the terminal"),
        (WORKING, 1, [ActStage.BEGUN, ActStage.ENDED], IDLE, 0, "stopped"),
        (WORKING, 1, [ActStage.BEGUN, ActStage.ENDED], WORKING, 5, "still working"),
    ],
)
def test_the_key_says_how_an_act_went(shown, key, stages, then, seconds, words):
    desk = held(shown)
    says(desk, desk.press(key), *stages)
    desk.show(then)
    desk.after(seconds)
    assert says(desk) == words


@pytest.mark.parametrize("then", [CLEARED, WORKING.gone_stale(Note.NOT_ANSWERING)], ids=["cleared", "stale"])
def test_only_the_live_files_of_the_same_conversation_prove_an_act(then):
    desk = held()
    says(desk, desk.press(2), ActStage.BEGUN, ActStage.ENDED)
    desk.show(replace(then, since=9.0))
    assert says(desk) == "sending"
