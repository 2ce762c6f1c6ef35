"""The real OpenCode and Pi, answered and acted on over the link."""

import json
import shutil
from contextlib import closing

import pytest

from ringdeck.model.acts import ActKind, Stage
from ringdeck.model.faces import Control
from ringdeck.model.requests import Edit, Field
from tests.conformance.asking import PATIENT
from tests.conformance.other_labs import WINDOW
from tests.harness.hand import Hand
from tests.harness.scripts import Commander
from tests.harness.world import until

pytestmark = pytest.mark.conformance
AT_REST = {ActKind.COMPACT, ActKind.PROMPT}
DIALOG = "Permission required"


class Session:
    """One agent with both consents, as its terminal and the link show it."""

    def __init__(self, others, program):
        others.world.remove_program("claude")
        others.world.ringdeck("extension", "install", program.removesuffix("2"))
        for consent in ("control",) if program == "pi" else ("answer", "control"):
            others.world.ringdeck(consent, "install")
        self.others = others
        self.commander = None
        self.terminal = others.start(program)
        self.pid = self.terminal.pid

    @property
    def linked(self):
        return self.commander.session(self.pid)

    def works(self, tokens):
        self.terminal.send(f"+use={tokens}")
        until(lambda: self.terminal.shown() == (100 * tokens / WINDOW, "idle"), 60)

    def offers(self, acts):
        until(lambda: self.linked.acts == acts, 60)

    def asked(self, call):
        self.terminal.send(f"+call:{call}")
        [request] = self.commander.requests(self.pid)
        return request

    def answer(self, request, *answer):
        stage = self.commander.end_of(self.commander.answer(self.pid, request.id, *answer, within=PATIENT))
        self.commander.requests(self.pid, 0)
        self.offers(AT_REST)
        return stage

    def act(self, *act, **fields):
        return self.commander.end_of(self.commander.act(self.pid, *act, within=PATIENT, **fields))

    def told_model(self, words):
        return any(words in json.dumps(body["messages"]) for body in self.others.api.bodies)

    def exits(self):
        self.terminal.type("/quit")
        until(lambda: self.terminal.pane not in self.others.world.call("tmux", "list-panes", "-a").stdout)


def answer_each_request(session):
    folder = session.others.work / "shop"
    made, notes = folder / "made", folder / "notes"

    request = session.asked("ask")
    assert request.asks.fields == (Field("command", "touch made"),)
    assert (request.asks.folder, request.asks.rule, request.asks.warning) == (str(folder), (), "")
    assert session.linked.acts == set()
    replies = len(session.others.api.bodies)
    assert session.answer(request, False) is Stage.DENIED
    assert (made.exists(), len(session.others.api.bodies)) == (False, replies)  # the turn has stopped
    assert session.answer(session.asked("ask"), True) is Stage.ALLOWED
    made.unlink()

    request = session.asked("ask")
    session.terminal.sees(DIALOG)
    session.terminal.keys("Escape")
    session.commander.requests(session.pid, 0)
    assert session.answer(request, True) is Stage.LATE
    assert not made.exists()

    notes.write_text("zero\none\ntwo\nthree\nfour\n")
    request = session.asked("edit")
    assert request.asks.edit == Edit(old="two\n", new="2\n", before="one\n", after="three")
    assert session.answer(request, True) is Stage.ALLOWED
    request = session.asked("write")
    assert request.asks.overwrites
    assert session.answer(request, False) is Stage.DENIED
    assert notes.read_text() == "zero\none\n2\nthree\nfour\n"

    request = session.asked("form")
    assert [(each.text, each.takes_several) for each in request.asks.questions] == [
        ("Which colour?", False),
        ("Which sizes?", True),
    ]
    assert session.answer(request, True, (1,), (0, 2)) is Stage.ALLOWED
    assert session.told_model(r"\"Which colour?\"=\"Blue\", \"Which sizes?\"=\"S, L\"")
    assert session.answer(session.asked("question"), False) is Stage.DENIED
    request = session.asked("question")
    session.terminal.sees("esc dismiss")
    session.terminal.keys("Enter")
    session.commander.requests(session.pid, 0)
    assert session.answer(request, True, (1,)) is Stage.LATE

    request = session.asked("agent")
    assert request.subagent == "general"
    assert session.answer(request, False) is Stage.DENIED
    assert (session.told_model("denied this"), made.exists()) == (True, False)  # the subagent went on
    assert session.answer(session.asked("agent"), True) is Stage.ALLOWED
    assert made.exists()


def do_each_act(session):
    terminal, api = session.terminal, session.others.api
    session.works(100_000)
    session.offers(AT_REST)
    until(lambda: session.linked.last_reply == "Done.")

    # The terminal starts a turn first, and then stops it first.
    before = session.linked.turn
    api.gate.clear()
    terminal.send("+hold")
    session.offers({ActKind.STOP})
    assert session.act("prompt", "too late", turn=before) is Stage.LATE
    assert session.act("compact", turn=before) is Stage.LATE
    terminal.keys(*["Escape"] * (1 if terminal.agent == "pi" else 2))
    session.offers(AT_REST)
    assert session.act("stop") is Stage.LATE
    assert not session.told_model("too late")

    terminal.tmux("send-keys", "-l", "half a draft")
    assert session.act("prompt", "lab +hold +use=1") is Stage.ENDED
    until(lambda: session.told_model("+use=1"))
    session.offers({ActKind.STOP})
    assert session.act("stop") is Stage.ENDED
    session.offers(AT_REST)
    api.gate.set()

    assert session.act("prompt", "/no-such-command") is Stage.FAILED
    assert session.act("prompt", "/mine +use=200000") is Stage.ENDED
    terminal.sees(r"50(\.0)?%")
    session.offers(AT_REST)
    assert session.act("compact") is Stage.ENDED
    until(lambda: terminal.shown()[0] != 50)
    terminal.sees("half a draft")
    terminal.keys("C-u")
    session.offers(AT_REST)


def stop_a_subagent(session):
    session.others.api.gate.clear()
    session.terminal.send("+call:side")
    session.terminal.sees(r"(?s)\+call:side.*Done\.")
    until(lambda: session.terminal.shown()[1] == "idle")
    session.offers({ActKind.STOP})
    assert session.act("stop") is Stage.ENDED
    session.offers(AT_REST)


@pytest.mark.parametrize("program", ["opencode", "opencode2", "pi"])
def test_each_request_is_answered_and_each_act_is_done_unless_the_terminal_is_first(world, others, program):
    for folder in ("config/opencode/commands", ".pi/agent/prompts"):
        world.write(world.home / folder / "mine.md", "lab $ARGUMENTS\n")
    session = Session(others, program)
    session.works(40_000)  # before there is a ringdeck
    with closing(Commander()) as session.commander:
        do_each_act(session)
    shutil.rmtree(world.home / ".local/state/ringdeck")
    shutil.rmtree(world.state)
    session.works(80_000)
    with closing(Commander()) as session.commander:
        if program == "pi":
            session.works(40_000)
            assert not session.linked.may_answer
        else:
            answer_each_request(session)
            stop_a_subagent(session)
        session.exits()


def test_opencode_is_answered_and_compacted_on_a_deck(world, others):
    hand = Hand(world.plug("mk2"))
    world.start("run")
    session = Session(others, "opencode2")
    session.terminal.send("+use=100000 +call:ask")
    hand.open(showing=Control.DENY)
    hand.press(Control.ALLOW)
    until((others.work / "shop/made").exists)
    session.terminal.sees("25% used")
    hand.open()
    hand.mark("Compact")
    hand.press(Control.COMPACT)
    session.terminal.sees("Objective")
