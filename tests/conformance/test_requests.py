"""Each kind of request in the real Claude Code, in a terminal and as an editor starts it, over the link."""

import json
import os
import random
import time

import pytest

from ringdeck.model.acts import Stage
from ringdeck.model.requests import Edit, Field, FieldKind, Option, Plan, TooLong
from tests.conformance.asking import PATIENT, comes_to_rest, give_consents, results
from tests.harness.world import until

pytestmark = pytest.mark.conformance
RACES = int(os.environ.get("RACES", 4))
HELD_FOR = int(os.environ.get("HELD_FOR", 0))
MARKED = (0,)
SIZES = {
    "question": "Which sizes?",
    "header": "Sizes",
    "multiSelect": True,
    "options": [{"label": size, "description": f"size {size}"} for size in "SML"],
}


class User:
    """Someone with one session, who can answer from the deck or in its own dialog."""

    def __init__(self, lab, commander, is_editor, *flags):
        self.lab, self.commander, self.is_editor = lab, commander, is_editor
        self.claude = (lab.start_in_editor if is_editor else lab.start)(*flags)
        self.pid = self.claude.pid
        self._dialogs = 0

    def is_asked(self, calls, count=1):
        """Returns the first request, once its dialog shows too."""
        if self.is_editor:
            self._dialogs = len(self.claude.heard("control_request"))
        self.claude.type(f"lab @call:{calls} #{random.randrange(10**6)}")
        request = self.commander.requests(self.pid, count)[0]
        until(lambda: self.claude.entry()["status"] == "waiting")
        if self.is_editor:
            until(lambda: len(self.claude.heard("control_request")) > self._dialogs)
        else:
            until(lambda: "❯ 1." in self.claude.screen())  # noqa: RUF001
        return request

    def on_deck(self, request, allows=True, *choices):
        answer = self.commander.answer(self.pid, request.id, allows, *choices, within=PATIENT)
        return self.commander.end_of(answer)

    def in_dialog(self, allows):
        if not self.is_editor:
            return self.claude.key("Enter" if allows else "Escape")
        dialog = self.claude.heard("control_request")[self._dialogs]
        yes = {"behavior": "allow", "updatedInput": dialog["request"]["input"]}
        decision = yes if allows else {"behavior": "deny", "message": "No."}
        response = {"subtype": "success", "request_id": dialog["request_id"], "response": decision}
        return self.claude.send(type="control_response", response=response)

    def wins_in_dialog(self, request, allows, *choices):
        time.sleep(0.5)  # a dialog ignores keys for a moment after it opens
        self.in_dialog(allows)
        self.commander.requests(self.pid, 0)
        assert self.on_deck(request, True, *choices) is Stage.LATE
        self.rests()

    def rests(self):
        comes_to_rest(self.claude)
        assert self.commander.requests(self.pid, 0) == ()

    def runs(self):
        """How often the counting call has run since this was last asked."""
        self.rests()
        file = self.lab.work / "shop/runs"
        count = file.read_text().count("\n") if file.exists() else 0
        file.unlink(missing_ok=True)
        return count


@pytest.fixture(params=["terminal", "editor"])
def start(lab, commander, request):
    give_consents(lab, "answer")
    job = {"description": "side job", "prompt": "lab @call:count", "subagent_type": "general-purpose"}
    lab.api.calls |= {
        "count": ("Bash", {"command": "sh -c 'echo ran >> runs'", "description": "Harmless"}),
        "form": ("AskUserQuestion", {"questions": [*lab.api.calls["question"][1]["questions"], SIZES]}),
        "helper": ("Agent", job | {"run_in_background": True}),
        "waited": ("Agent", job | {"run_in_background": False}),
    }
    return lambda *flags: User(lab, commander, request.param == "editor", *flags)


def test_a_call_is_allowed_once_denied_or_granted_for_the_session(lab, start):
    user = start()
    request = user.is_asked("count")
    assert request.asks.fields == (Field("command", "sh -c 'echo ran >> runs'"),)
    assert (user.on_deck(request), user.runs()) == (Stage.ALLOWED, 1)
    if user.is_editor:
        assert len(user.claude.heard("control_cancel_request")) == 1

    request = user.is_asked("count")
    replies = lab.api.completions
    assert (user.on_deck(request, False), user.runs()) == (Stage.DENIED, 0)
    assert lab.api.completions == replies, "the turn went on"

    for allows in (True, False):
        user.wins_in_dialog(user.is_asked("count"), allows)
        assert user.runs() == allows

    request = user.is_asked("count")
    assert request.asks.rule == ("sh -c 'echo ran >> runs'",)
    assert (user.on_deck(request, True, MARKED), user.runs()) == (Stage.ALLOWED, 1)
    user.claude.say("@call:count")
    assert user.runs() == 1
    assert not [file for file in lab.world.home.rglob("settings*.json") if "echo" in file.read_text()]
    user.is_asked("bash")  # which the rule does not cover


def test_questions_get_their_answers(lab, start):
    user = start()
    request = user.is_asked("form")
    colour, sizes = request.asks.questions
    assert colour.options[1] == Option("Blue", "cool")
    assert (colour.takes_several, sizes.takes_several) == (False, True)
    assert user.on_deck(request, True, (0, 1), (0,)) is Stage.LATE
    assert user.on_deck(request, True, (1,), (0, 2)) is Stage.ALLOWED
    assert '"Which colour?"="Blue", "Which sizes?"="S, L"' in results(lab, 1)[0]
    user.rests()
    user.wins_in_dialog(user.is_asked("form"), False, (1,), (0,))
    assert "Blue" not in results(lab, 2)[1]


@pytest.mark.parametrize("choices", [(), (MARKED,)], ids=["asks each time", "accepts edits"])
def test_a_plan_is_kept_or_approved(lab, start, choices):
    made = lab.work / "shop/made"
    lab.api.calls["write"] = ("Write", {"file_path": str(made), "content": "new"})
    user = start("--permission-mode", "plan")
    if not choices:
        user.wins_in_dialog(user.is_asked("plan"), False)
        assert user.on_deck(user.is_asked("plan"), False) is Stage.DENIED
        user.rests()
    request = user.is_asked("plan")
    assert (request.asks, user.on_deck(request, True, *choices)) == (Plan(), Stage.ALLOWED)
    user.rests()
    if choices:
        user.claude.say("@call:write")
    else:
        assert user.is_asked("write").asks.rule == ("all edits",)
    assert made.exists() == bool(choices)


def test_a_subagents_call_shows_its_dialog_and_runs_once_whoever_answers(lab, start):
    user = start()
    for helper, allows in (("helper", False), ("waited", True)):
        request = user.is_asked(helper)
        assert request.subagent == "general-purpose"
        assert user.on_deck(request, allows) is (Stage.ALLOWED if allows else Stage.DENIED)
        assert user.runs() == allows
    user.wins_in_dialog(user.is_asked("helper"), True)
    assert user.runs() == 1

    slow = "sh -c 'until [ -e go ]; do sleep 0.1; done; echo it-$?; echo ran >> runs'"
    lab.api.calls["count"] = ("Bash", {"command": slow})
    assert user.on_deck(user.is_asked("helper"), True, MARKED) is Stage.ALLOWED
    until(lambda: user.claude.entry()["status"] == "busy")  # so its dialog has gone while it runs
    (lab.work / "shop/go").touch()
    assert user.runs() == 1
    told = "".join(file.read_text() for file in lab.world.claude_dir.glob("projects/**/agent-*.jsonl"))
    assert ("it-0" in told, "already been run" in told) == (True, False)
    user.claude.say("@call:count")
    assert user.runs() == 1


def test_a_close_race_never_runs_a_call_twice_and_the_deck_hears_who_won(start):
    user = start()
    chance = random.Random(1)
    outcomes = []
    lead = 0.02  # the deck's, in seconds. It follows the point at which either may win.
    for race in range(RACES):
        allows = race % 4 < 2
        request = user.is_asked("helper" if race % 2 else "count")
        time.sleep(0.5)
        answer = user.commander.answer(user.pid, request.id, allows, within=PATIENT)
        time.sleep(lead)
        user.in_dialog(True)
        stage = user.commander.end_of(answer)
        lead = max(0, lead + chance.uniform(0, 0.01) * (1 if stage is Stage.LATE else -1))
        outcomes.append((request.subagent, allows, stage.value))
        assert user.runs() == (stage is not Stage.DENIED), outcomes[-1]
        assert stage in (Stage.LATE, Stage.ALLOWED if allows else Stage.DENIED)
    print({outcome: outcomes.count(outcome) for outcome in sorted(set(outcomes))})


def test_what_decides_the_damage_is_shown(lab, commander):
    give_consents(lab, "answer")
    file = lab.world.write(
        lab.work / "shop/build/rights.py", "import os\nif is_guest:\n    level = 1\nrun()\nend()\n"
    )
    path = Field("file_path", str(file), FieldKind.PATH)
    lab.api.calls |= {
        "read": ("Read", {"file_path": str(file)}),
        "cd": ("Bash", {"command": "cd build"}),
        "edit": ("Edit", {"file_path": str(file), "old_string": "= 1", "new_string": "= 9"}),
        "write": ("Write", {"file_path": str(file), "content": "half \ud83d"}),
        "large": ("Write", {"file_path": str(file), "content": "x\n" * 100_000}),
        "remove": ("Bash", {"command": "rm -rf ./*"}),
    }
    user = User(lab, commander, is_editor=True)
    user.claude.say("@call:read,cd")
    shown = {}
    for name in ("edit", "write", "large", "remove", "bash"):
        request = user.is_asked(name)
        shown[name] = request.asks
        if name == "large":
            assert user.on_deck(request) is Stage.LATE
        user.on_deck(request, False)
        user.rests()
    assert (shown["edit"].fields, shown["edit"].warning, shown["bash"].warning) == ((path,), "", "")
    assert shown["edit"].edit == Edit("= 1", "= 9", "if is_guest:\n    level ", "\nrun()", line=2)
    assert (shown["write"].overwrites, shown["large"]) == (True, TooLong())
    assert (shown["remove"].folder, "Dangerous" in shown["remove"].warning) == (str(file.parent), True)


def test_requests_that_are_open_at_once_each_get_their_own_answer(lab, commander):
    give_consents(lab, "answer")
    lab.api.calls["read"] = ("Read", {"file_path": str(lab.world.write(lab.world.home / "a", "its text"))})
    user = User(lab, commander, is_editor=False)
    first = user.is_asked("read,read,read", 3)
    time.sleep(0.5)
    user.in_dialog(True)
    second, third = commander.requests(user.pid, 2)
    assert first.id not in (second.id, third.id)
    assert user.on_deck(second) is Stage.ALLOWED
    assert commander.requests(user.pid) == (third,)
    assert user.on_deck(third, False) is Stage.DENIED
    assert ["its text" in result for result in results(lab, 3)] == [True, True, False]


def test_a_web_fetch_is_answered_and_leaves_when_the_session_stops_waiting(lab, commander):
    give_consents(lab, "answer")
    lab.api.calls["fetch"] = ("WebFetch", {"url": "https://ringdeck.invalid/", "prompt": "What is it?"})
    user = User(lab, commander, is_editor=False)
    user.wins_in_dialog(user.is_asked("fetch"), False)
    request = user.is_asked("fetch")
    assert (request.asks.rule, user.on_deck(request, False)) == (("domain:ringdeck.invalid",), Stage.DENIED)
    user.rests()


def test_the_users_own_hook_still_decides(lab, commander):
    decision = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
    command = f"echo '{json.dumps({'hookSpecificOutput': decision})}'"
    own = [{"hooks": [{"type": "command", "command": command}]}]
    lab.prepare(lab.world.claude_dir, hooks={"PermissionRequest": own})
    give_consents(lab, "answer")
    user = User(lab, commander, is_editor=True)
    user.claude.say("@call:bash")
    user.rests()
    assert (lab.work / "shop/made-by-lab").exists()


@pytest.mark.skipif(not HELD_FOR, reason="set HELD_FOR to over 40 seconds, which is a hook's limit")
def test_a_request_outlasts_a_hooks_time_limit(lab, commander):
    give_consents(lab, "answer")
    user = User(lab, commander, is_editor=False)
    request = user.is_asked("bash")
    time.sleep(HELD_FOR)
    assert user.on_deck(request) is Stage.ALLOWED
    until((lab.work / "shop/made-by-lab").exists)
    assert "ringdeck" not in user.claude.screen()
