"""The installed mod in the real Claude Code: each act from a virtual deck, and where it could do harm."""

import contextlib
import json
import os
import shutil
import signal
import time

import psutil
import pytest

from ringdeck.draw.painter import Painter
from ringdeck.draw.typeface import bundled
from ringdeck.model.acts import ActKind, ActStage
from ringdeck.model.devices import Shape
from ringdeck.model.faces import Choice, DisplayState, Notice, Ring, SessionFace
from ringdeck.sources.mods.listener import ask_who_is_connected
from tests.harness.mods import Acts
from tests.harness.pixels import alike, shows
from tests.harness.records import OPUS
from tests.harness.world import until

pytestmark = pytest.mark.conformance
DIALOG = "Do you want to proceed?"
DRAFT = "half a thought"
PROMPT = "lab @use=30000"
PATIENT = 20  # seconds for an act to begin, where its deadline is not what is tried
PAINTER = Painter(Shape.KEY, (72, 72), bundled())


@pytest.fixture(autouse=True)
def mod(lab):
    lab.prepare(lab.world.claude_dir, permissions={"allow": ["Bash(sleep:*)"]})
    lab.api.calls["sleep"] = ("Bash", {"command": f"sleep 600.{os.getpid()}"})
    lab.world.ringdeck("control", "install")
    return lab.world.claude_dir / "skills/ringdeck"


@pytest.fixture
def acts(world):
    with contextlib.closing(Acts()) as acts:
        yield acts


class Menu:
    """Someone at a deck, with one session on its first key, who remembers all that this key has shown."""

    def __init__(self, world):
        self.deck = world.plug("mk2")
        self.run = world.start("run", "--debug")
        self.shown = []

    def choose(self, key, first_offer):
        def opens():
            self.deck.move(0, down=True)
            time.sleep(1)
            self.deck.move(0, down=False)
            time.sleep(0.5)
            return shows(self.deck, 1, first_offer) and shows(self.deck, 14, Choice.BACK)

        def has_acted():
            if opens():
                self.deck.press(key)
                self.watch(0.5)
            return self.run.log.count("Act(") > before

        before = self.run.log.count("Act(")
        self.shown.clear()
        until(has_acted, 60)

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


def records(lab):
    files = lab.world.claude_dir.glob("projects/*/*.jsonl")
    return [json.loads(line) for file in files for line in file.read_text().split("\n")[:-1]]


def compactions(lab):
    return sum(record.get("subtype") == "compact_boundary" for record in records(lab))


def prompts(lab):
    ours = [record for record in records(lab) if record.get("origin", {}).get("name") == "ringdeck"]
    return [record["message"]["content"] for record in ours if record["type"] == "user"]


def sleepers(lab):
    command = lab.api.calls["sleep"][1]["command"].split()
    return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == command]


def connected(lab, acts, *flags, **env):
    claude = lab.start(*flags, **env)
    until(lambda: claude.pid in acts.listener.connected, 60)
    return claude


def do(acts, claude, kind, text=PROMPT, session_id=None):
    return acts.end_of(acts.offer(kind, claude.pid, session_id or claude.entry()["sessionId"], text, PATIENT))


def has_exited(claude):
    try:
        process = psutil.Process(claude.pid)
        return (process.status(), process.num_threads()) == (psutil.STATUS_ZOMBIE, 1)  # tmux may reap it late
    except psutil.NoSuchProcess:
        return True


def comes_to_rest(claude):
    time.sleep(0.5)
    until(lambda: claude.entry()["status"] == "idle", 60)


def test_each_act_works_from_the_deck_and_keeps_a_draft(lab):
    lab.world.write(lab.world.config, 'prompts = ["lab @use=30000 @call:sleep"]')
    menu = Menu(lab.world)
    claude = lab.start(CLAUDE_CODE_MAX_RETRIES=0)
    claude.say("@use=120000")
    claude.tmux("send-keys", "-l", DRAFT)

    lab.api.overloaded.add(OPUS)
    menu.choose(1, Choice.COMPACT)
    until(lambda: menu.has_said(Notice("not compacted", alarm=True)), 60)
    assert (menu.has_said("compacting"), menu.has_said("compacted"), compactions(lab)) == (True, False, 0)
    lab.api.overloaded.clear()

    menu.choose(2, Choice.COMPACT)
    until(lambda: menu.has_said("sent") and sleepers(lab))
    assert prompts(lab) == ["lab @use=30000 @call:sleep"]

    menu.choose(1, Choice.STOP)
    until(lambda: menu.has_said("stopped"))
    until(lambda: not sleepers(lab), 5)

    menu.choose(1, Choice.COMPACT)
    until(lambda: menu.has_said("compacted"), 60)
    assert (compactions(lab), len(prompts(lab))) == (1, 1)
    assert DRAFT in claude.screen()
    assert DRAFT not in str(records(lab))
    assert (
        "the mod is connected in 1 of 1 sessions"
        in lab.world.call(menu.run.process.args[0], "doctor", "--all").stdout
    )


def test_no_act_touches_a_permission_dialog_an_open_menu_or_shell_mode(lab, acts):
    claude = connected(lab, acts)
    claude.say("@use=120000 @call:bash")
    claude.sees(DIALOG)
    assert [do(acts, claude, kind) for kind in ActKind] == [ActStage.DIALOG_OPEN] * 3
    assert DIALOG in claude.screen()
    claude.key("Escape")
    comes_to_rest(claude)

    settings = (lab.world.claude_dir / "settings.json").read_text()
    claude.type("/model")
    claude.sees("Select model")
    assert [do(acts, claude, kind) for kind in ActKind] == [ActStage.DIALOG_OPEN] * 3
    assert "Select model" in claude.screen()
    claude.key("Escape")
    comes_to_rest(claude)
    assert (compactions(lab), prompts(lab)) == (0, []), "an act that was refused must not run later"
    assert (lab.world.claude_dir / "settings.json").read_text() == settings

    claude.key("!")
    claude.tmux("send-keys", "-l", "touch typed")
    claude.sees("touch typed")
    assert do(acts, claude, "stop") is ActStage.NO_TURN
    assert do(acts, claude, "prompt", "lab @use=30000 @call:sleep") is ActStage.ENDED
    until(lambda: sleepers(lab))
    assert [do(acts, claude, kind) for kind in ("compact", "prompt")] == [ActStage.BUSY] * 2
    assert do(acts, claude, "stop") is ActStage.ENDED
    until(lambda: not sleepers(lab), 5)
    comes_to_rest(claude)
    assert do(acts, claude, "compact") is ActStage.ENDED
    until(lambda: compactions(lab) == 1)
    comes_to_rest(claude)
    assert do(acts, claude, "prompt", "!touch sent") is ActStage.ENDED
    comes_to_rest(claude)
    assert "touch typed" in claude.screen()
    assert list((lab.work / "shop").iterdir()) == []


def test_no_act_reaches_a_suspended_process_a_cleared_conversation_or_a_second_process(lab, acts):
    first = connected(lab, acts)
    first.say("@use=120000")
    session_id = first.entry()["sessionId"]
    second = connected(lab, acts, "--resume", session_id)
    assert second.entry()["sessionId"] == session_id
    assert do(acts, second, "prompt", "lab @use=30000 @call:sleep") is ActStage.ENDED
    until(lambda: sleepers(lab))
    assert do(acts, first, "stop") is ActStage.NO_TURN
    assert do(acts, first, "compact") is ActStage.ENDED
    until(lambda: compactions(lab) == 1)
    assert ("@call:sleep" in first.screen(), second.is_busy(), len(sleepers(lab))) == (False, True, 1)

    # tmux would wake a pane's process that it sees stopped, so it is stopped too.
    server = psutil.Process(first.pid).parent()
    for claude, kind in ((first, "compact"), (first, "prompt"), (second, "stop")):
        comes_to_rest(first)
        for pid in (server.pid, claude.pid):
            os.kill(pid, signal.SIGSTOP)
        act = acts.offer(kind, claude.pid, session_id, PROMPT)
        time.sleep(2.2)
        for pid in (claude.pid, server.pid):
            os.kill(pid, signal.SIGCONT)
        assert acts.end_of(act) is ActStage.LATE

    first.type("/clear")
    until(lambda: first.entry()["sessionId"] != session_id)
    assert [do(acts, first, kind, session_id=session_id) for kind in ActKind] == [ActStage.LATE] * 3
    assert (compactions(lab), len(prompts(lab)), len(sleepers(lab))) == (1, 1, 1)
    comes_to_rest(first)
    assert do(acts, first, "prompt") is ActStage.ENDED
    until(lambda: PROMPT in prompts(lab))


def test_the_mod_takes_no_act_from_a_folder_that_others_may_write_to(lab, acts):
    claude = connected(lab, acts)
    (lab.world.home / ".local/state/ringdeck/acts").chmod(0o777)
    act = acts.offer("prompt", claude.pid, claude.entry()["sessionId"], PROMPT, within=4)
    time.sleep(4)
    assert (acts.stages(act), prompts(lab)) == ([], [])


def test_sessions_work_and_exit_whatever_becomes_of_ringdeck(lab, mod):
    validation = lab.world.call("claude", "plugin", "validate", mod)
    assert (validation.returncode, "Validation passed" in validation.stdout) == (0, True)
    assert "without .catch" not in validation.stdout

    def exits(claude):
        claude.say("@use=20000")
        assert "ringdeck" not in claude.screen().lower()
        claude.type("/exit")
        until(lambda: has_exited(claude), 15)

    lab.world.plug()
    run = lab.world.start("run")
    beside_live, beside_stopped, beside_killed = (lab.start(folder=name) for name in "abc")
    until(lambda: len(ask_who_is_connected() or ()) == 3, 60)
    assert lab.world.call("claude", "-p", "lab @use=9000", cwd=lab.work / "a", timeout=60).stdout == "Done.\n"
    exits(beside_live)
    run.process.send_signal(signal.SIGSTOP)
    exits(beside_stopped)
    run.stop(signal.SIGKILL)
    beside_killed.say("@use=20000")

    run = lab.world.start("run")
    until(lambda: ask_who_is_connected() == {beside_killed.pid}, 40)
    assert run.stop() == 0
    # All that the mod knows of ringdeck is this folder, so that is as if it had been deleted.
    shutil.rmtree(lab.world.home / ".local/state/ringdeck/acts")
    exits(beside_killed)
