"""The installed mod in the real Claude Code: each act from a virtual deck, and where it could do harm."""

import os
import signal
import time

import psutil
import pytest

from ringdeck.draw.painter import Painter
from ringdeck.draw.typeface import bundled
from ringdeck.model.acts import ActKind, Stage
from ringdeck.model.devices import Shape
from ringdeck.model.faces import Control, DisplayState, Notice, Ring, SessionFace
from tests.conformance.asking import PATIENT, comes_to_rest, give_consents, records
from tests.harness.hand import Hand
from tests.harness.pixels import alike
from tests.harness.records import OPUS
from tests.harness.world import until

pytestmark = pytest.mark.conformance
DIALOG = "Do you want to proceed?"
DRAFT = "half a thought"
PROMPT = "lab @use=30000"
PAINTER = Painter(Shape.KEY, (72, 72), bundled())


@pytest.fixture(autouse=True)
def mod(lab):
    lab.prepare(lab.world.claude_dir, permissions={"allow": ["Bash(sleep:*)"]})
    lab.api.calls["sleep"] = ("Bash", {"command": f"sleep 600.{os.getpid()}"})
    give_consents(lab, "control")


class Menu:
    """Someone at a deck, with one session on its first key, who remembers all that this key has shown."""

    def __init__(self, world):
        self.deck = world.plug("mk2")
        self.run = world.start("run", "--debug")
        self.hand = Hand(self.deck)
        self.shown = []

    def choose(self, control, label=None):
        self.hand.open(showing=Control.BACK if label else control)
        if label:
            self.hand.mark(label)
        self.shown.clear()
        self.hand.press(control)

    def watch(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if self.deck.keys[0] not in self.shown[-1:]:
                self.shown.append(self.deck.keys[0])
            time.sleep(0.02)

    def has_said(self, words):
        self.watch(0.1)
        if isinstance(words, Notice):
            return any(alike(image, PAINTER.paint(words)) for image in self.shown)
        caption = (12, 60, 60, 72)
        wanted = PAINTER.paint(SessionFace(("shop",), Ring("–"), DisplayState.IDLE, words)).crop(caption)
        return any(alike(image.crop(caption), wanted) for image in self.shown)


def compactions(lab):
    return sum(record.get("subtype") == "compact_boundary" for record in records(lab))


def prompts(lab):
    ours = [record for record in records(lab) if record.get("origin", {}).get("name") == "ringdeck"]
    return [record["message"]["content"] for record in ours if record["type"] == "user"]


def sleepers(lab):
    command = lab.api.calls["sleep"][1]["command"].split()
    return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == command]


def do(commander, claude, kind, text=PROMPT, **fields):
    return commander.end_of(commander.act(claude.pid, kind, text, within=PATIENT, **fields))


def can_do(commander, claude, *kinds):
    """Waits until the session offers just those."""
    until(lambda: commander.session(claude.pid).acts == set(kinds), 60)


def test_each_act_works_from_the_deck_and_keeps_a_draft(lab):
    lab.world.write(lab.world.config, 'prompts = ["lab @call:sleep"]')
    menu = Menu(lab.world)
    claude = lab.start(CLAUDE_CODE_MAX_RETRIES=0)
    claude.say("@use=120000")
    claude.tmux("send-keys", "-l", DRAFT)

    lab.api.overloaded.add(OPUS)
    menu.choose(Control.COMPACT, "Compact")
    until(lambda: menu.has_said(Notice("not compacted", alarm=True)), 60)
    assert (menu.has_said("compacted"), compactions(lab)) == (False, 0)
    lab.api.overloaded.clear()

    menu.choose(Control.SEND, "lab @call:sleep")
    until(lambda: menu.has_said("sent") and sleepers(lab))
    assert prompts(lab) == ["lab @call:sleep"]

    menu.choose(Control.STOP)
    until(lambda: menu.has_said("stopped"))
    until(lambda: not sleepers(lab), 5)

    menu.choose(Control.COMPACT, "Compact")
    until(lambda: menu.has_said("compacted"), 60)
    assert (compactions(lab), len(prompts(lab))) == (1, 1)
    assert DRAFT in claude.screen()
    assert DRAFT not in str(records(lab))


def test_no_act_touches_a_permission_dialog_an_open_menu_or_shell_mode(lab, commander):
    claude = lab.start()
    claude.say("@use=120000 @call:bash")
    claude.sees(DIALOG)
    can_do(commander, claude)
    assert [do(commander, claude, kind) for kind in ActKind] == [Stage.LATE] * 3
    assert DIALOG in claude.screen()
    claude.key("Escape")
    comes_to_rest(claude)

    settings = (lab.world.claude_dir / "settings.json").read_text()
    claude.type("/model")
    claude.sees("Select model")
    assert [do(commander, claude, kind) for kind in ActKind] == [Stage.LATE] * 3
    assert "Select model" in claude.screen()
    claude.key("Escape")
    comes_to_rest(claude)
    assert (compactions(lab), prompts(lab)) == (0, []), "an act that was refused must not run later"
    assert (lab.world.claude_dir / "settings.json").read_text() == settings

    claude.key("!")
    claude.tmux("send-keys", "-l", "touch typed")
    claude.sees("touch typed")
    assert do(commander, claude, "stop") is Stage.LATE
    assert do(commander, claude, "prompt", "!touch sent") is Stage.ENDED
    comes_to_rest(claude)
    assert "touch typed" in claude.screen()
    assert list((lab.work / "shop").iterdir()) == []


@pytest.mark.parametrize("start", ["start", "start_in_editor"])
def test_each_act_is_offered_only_while_it_can_be_done(lab, commander, start):
    job = {"description": "side job", "prompt": "lab @call:sleep", "subagent_type": "general-purpose"}
    lab.api.calls["helper"] = ("Agent", job | {"run_in_background": True})
    lab.add_command("check", OPUS)
    claude = getattr(lab, start)()
    can_do(commander, claude, "compact", "prompt")
    assert do(commander, claude, "prompt", "/check @use=70000") is Stage.ENDED
    until(lambda: commander.session(claude.pid).last_reply == "Done.")
    assert claude.lab.world.status()["sessions"][0]["tokens_used"] == 70_000
    assert do(commander, claude, "prompt", "/unknown") is Stage.FAILED

    # The user has sent a prompt since the menu opened.
    shown = commander.session(claude.pid).turn
    claude.type("lab @call:sleep")
    until(lambda: sleepers(lab))
    can_do(commander, claude, "stop")
    assert [do(commander, claude, kind, turn=shown) for kind in ActKind] == [Stage.LATE] * 3
    assert [do(commander, claude, kind) for kind in ActKind] == [Stage.LATE, Stage.LATE, Stage.ENDED]
    until(lambda: not sleepers(lab), 10)
    comes_to_rest(claude)

    can_do(commander, claude, "compact", "prompt")
    assert do(commander, claude, "prompt", "lab @use=30000 @call:helper") is Stage.ENDED
    until(lambda: sleepers(lab) and "Done." in str(records(lab)[-4:]))
    can_do(commander, claude, "stop")
    assert do(commander, claude, "stop") is Stage.ENDED
    until(lambda: not sleepers(lab), 10)
    comes_to_rest(claude)

    can_do(commander, claude, "compact", "prompt")
    assert do(commander, claude, "compact") is Stage.ENDED
    until(lambda: compactions(lab) == 1)
    assert not sleepers(lab)


def test_no_act_reaches_a_suspended_process_a_cleared_conversation_or_a_second_process(lab, commander):
    first = lab.start()
    first.say("@use=120000")
    session_id = first.entry()["sessionId"]
    second = lab.start("--resume", session_id)
    assert (commander.session(second.pid).session_id, second.entry()["sessionId"]) == (session_id,) * 2
    until(lambda: commander.session(second.pid).last_reply == "Done.")
    assert do(commander, second, "prompt", "lab @use=30000 @call:sleep") is Stage.ENDED
    until(lambda: sleepers(lab))
    assert do(commander, first, "stop") is Stage.LATE
    assert ("@call:sleep" in first.screen(), second.is_busy(), len(sleepers(lab))) == (False, True, 1)

    # tmux would wake a pane's process that it sees stopped, so it is stopped too.
    server = psutil.Process(first.pid).parent()
    for claude, kind in ((first, "prompt"), (second, "stop")):
        for pid in (server.pid, claude.pid):
            os.kill(pid, signal.SIGSTOP)
        act = commander.act(claude.pid, kind, PROMPT, within=0.5)
        time.sleep(0.6)
        for pid in (claude.pid, server.pid):
            os.kill(pid, signal.SIGCONT)
        assert commander.end_of(act) is Stage.LATE

    first.type("/clear")
    until(lambda: commander.session(first.pid).session_id != session_id)
    assert [do(commander, first, kind, session_id=session_id) for kind in ActKind] == [Stage.LATE] * 3
    assert (compactions(lab), len(prompts(lab)), len(sleepers(lab))) == (0, 1, 1)
    can_do(commander, first, "compact", "prompt")
    assert do(commander, first, "prompt") is Stage.ENDED
    until(lambda: PROMPT in prompts(lab))
