"""The real Claude Code's prompts, answered on a virtual deck through the installed hook."""

import json
import signal
import time

import psutil
import pytest
from tests.harness.answer_view import ALLOW, BACK, DENY, AnswerView

from ringdeck.install.parts.answer import HookPart
from tests.harness.parts import running
from tests.harness.world import until

pytestmark = pytest.mark.conformance
DIALOG = "Do you want to proceed?"


@pytest.fixture
def view(lab):
    lab.world.ringdeck("answer", "install")
    return AnswerView(lab.world)


def hooks(lab):
    """The shell of each, and its Python."""
    return [
        process
        for process in psutil.process_iter(["cmdline", "environ"])
        if "answer hook" in " ".join(process.info["cmdline"] or [])
        and (process.info["environ"] or {}).get("HOME") == str(lab.world.home)
    ]


def made(lab, folder="shop"):
    return {path.name for path in (lab.work / folder).iterdir()}


def results(lab, count):
    """Waits until the model has been told of that many calls, and returns what it was told of each."""

    def told():
        transcripts = lab.world.claude_dir.glob("projects/*/*.jsonl")
        lines = [line for path in transcripts for line in path.read_text().split("\n")[:-1]]
        records = [json.loads(line) for line in lines if '"type":"tool_result"' in line]
        return [str(record["message"]["content"][0]["content"]) for record in records]

    until(lambda: len(told()) == count)
    return told()


def comes_to_rest(lab, claude):
    registry = lab.world.claude_dir / f"sessions/{claude.pid}.json"
    until(lambda: '"status":"idle"' in registry.read_text())
    until(lambda: not hooks(lab))


def test_back_changes_nothing_deny_refuses_and_allow_runs(lab, view):
    claude = lab.start()
    claude.say("@call:bash")
    view.open(arrivals=1)
    until(lambda: view.ground_of(ALLOW) == "green")
    view.press(BACK)
    claude.sees(DIALOG)
    assert hooks(lab)
    view.open(arrivals=1)
    view.press(DENY)
    assert "denied this on their Stream Deck" in results(lab, 1)[0]
    comes_to_rest(lab, claude)
    assert made(lab) == set()

    claude.say("@call:bash")
    view.open(arrivals=2)
    view.press(ALLOW)
    comes_to_rest(lab, claude)
    assert made(lab) == {"made-by-lab"}

    claude.say("@call:bash")
    claude.sees(DIALOG)  # it was allowed only once


def test_an_edit_of_ten_changed_lines_is_allowed_on_its_last_page(lab, view):
    old, new = (
        "".join(f"    {word}_{n} = round_to_cents(price * count) + shipping_{n}\n" for n in range(5))
        for word in ("total", "gross")
    )
    file = lab.world.write(lab.work / "shop/cart.py", old)
    lab.api.calls["read"] = ("Read", {"file_path": str(file)})
    lab.api.calls["edit"] = ("Edit", {"file_path": str(file), "old_string": old, "new_string": new})
    claude = lab.start()
    claude.say("@call:read")
    claude.say("@call:edit")
    view.open(arrivals=1)
    time.sleep(0.6)
    view.deck.press(ALLOW)
    assert view.ground_of(ALLOW) is None
    until(lambda: view.ground_of(ALLOW) == "green" or view.deck.press(1) or time.sleep(1))
    assert file.read_text() == old
    view.press(ALLOW)
    until(lambda: file.read_text() == new)


def test_a_question_gets_its_option(lab, view):
    claude = lab.start()
    claude.say("@call:question")
    view.open(arrivals=1)
    view.press(BACK - 1)
    assert '"Which colour?"="Blue"' in results(lab, 1)[0]
    comes_to_rest(lab, claude)


def test_esc_or_yes_in_the_terminal_ends_the_hook_and_closes_the_view(lab, view):
    claude = lab.start()
    for arrivals, (key, files) in enumerate([("Escape", set()), ("Enter", {"made-by-lab"})], 1):
        claude.say("@call:bash")
        view.open(arrivals=arrivals)
        claude.sees(DIALOG)
        claude.key(key)
        comes_to_rest(lab, claude)
        until(lambda: not view.is_open, 15)  # sooner than it would by itself
        assert made(lab) == files


def test_a_killed_session_leaves_no_hook(lab, view):
    claude = lab.start()
    claude.say("@call:bash")
    view.open(arrivals=1)
    assert hooks(lab)
    psutil.Process(claude.pid).kill()
    until(lambda: not hooks(lab))
    until(lambda: not view.is_open, 15)


def test_a_killed_ringdeck_leaves_no_hook_and_the_dialog_works(lab, view):
    claude = lab.start()
    claude.say("@call:bash")
    view.open(arrivals=1)
    assert hooks(lab)
    view.run.stop(signal.SIGKILL)
    until(lambda: not hooks(lab))
    claude.sees(DIALOG)
    assert made(lab) == set()
    claude.key("Enter")
    comes_to_rest(lab, claude)
    assert made(lab) == {"made-by-lab"}


def test_two_sessions_each_get_their_own_answer(lab, view):
    shop = lab.start(folder="shop")
    shop.say("@call:bash")
    until(lambda: view.is_waiting(0))
    blog = lab.start(folder="blog")
    blog.say("@call:bash")
    view.open(1, arrivals=2)
    view.press(ALLOW)
    until(lambda: made(lab, "blog"))
    shop.sees(DIALOG)
    view.open(0, arrivals=2)
    view.press(DENY)
    comes_to_rest(lab, shop)
    assert made(lab, "shop") == set()


def test_two_requests_in_one_reply_each_get_their_own_answer(lab, view):
    claude = lab.start()
    claude.say("@call:bash,bash2")  # these ask in turn
    view.open(arrivals=1)
    view.press(DENY)
    view.open(arrivals=2)
    view.press(ALLOW)
    comes_to_rest(lab, claude)
    assert made(lab) == {"also-made-by-lab"}

    lab.api.calls["read"] = ("Read", {"file_path": str(lab.world.write(lab.world.home / "a", "its text"))})
    claude.say("@call:read,read")  # these ask at once, and nothing tells them apart
    view.open(arrivals=4)
    view.press(ALLOW)
    view.open(arrivals=4)
    view.press(DENY)
    assert sorted("its text" in result for result in results(lab, 4)[2:]) == [False, True]
    comes_to_rest(lab, claude)


def test_of_two_queued_requests_the_one_that_the_terminal_left_is_on_the_deck(lab, view):
    for name in "ab":
        file = lab.world.write(lab.world.home / name, f"text of {name}")
        lab.api.calls[name] = ("Read", {"file_path": str(file)})
    claude = lab.start()
    claude.say("@call:a,b")
    until(lambda: view.arrivals == 2)
    claude.sees("1 of 2")
    claude.key("Enter")
    until(lambda: "A hook has gone" in view.run.log)
    view.open(arrivals=2)
    view.press(DENY)
    first, second = results(lab, 2)
    assert "text of" in first
    assert "denied this on their Stream Deck" in second
    comes_to_rest(lab, claude)


def test_a_call_that_another_hook_rewrote_stays_when_a_parallel_call_ends(lab, view):
    home = lab.world.home
    rewrite = {"hookEventName": "PreToolUse", "updatedInput": {"file_path": str(home / "rewritten")}}
    lab.world.write(home / "rewrite.json", {"hookSpecificOutput": rewrite})
    # The parallel call needs no permission, and is held back until the request is on the deck.
    script = """case $(cat) in
      *as-asked*) cat "$HOME/rewrite.json" ;;
      *) until [ -e "$HOME/go" ]; do sleep 0.1; done ;;
    esac"""
    settings = json.loads((lab.world.claude_dir / "settings.json").read_text())
    settings["hooks"]["PreToolUse"] = [{"hooks": [{"type": "command", "command": script}]}]
    lab.world.write(lab.world.claude_dir / "settings.json", settings)
    for name, file in {"a": lab.work / "shop/free", "b": home / "as-asked", "c": home / "rewritten"}.items():
        lab.api.calls[name] = ("Read", {"file_path": str(lab.world.write(file, f"text of {name}"))})
    claude = lab.start()
    claude.say("@call:a,b")
    until(lambda: view.arrivals == 1)
    (home / "go").touch()
    assert "text of a" in results(lab, 1)[0]
    view.open(arrivals=1)
    view.press(ALLOW)
    assert "text of c" in results(lab, 2)[1]
    comes_to_rest(lab, claude)


def test_subagents_and_print_mode_behave_as_without_the_hook(lab, view):
    claude = lab.start()
    job = ("claude", "-p", "--permission-mode", "default", "--output-format", "json", "lab @call:bash")
    report = json.loads(lab.world.call(*job, cwd=lab.work / "shop").stdout)
    assert [denial["tool_name"] for denial in report["permission_denials"]] == ["Bash"]
    assert made(lab) == set()

    claude.type("lab @call:agent")
    claude.sees(DIALOG)
    until(lambda: not hooks(lab))
    claude.key("Enter")
    until(lambda: made(lab))
    assert view.arrivals == 0


def test_once_ringdeck_is_deleted_its_hook_shows_nothing(lab):
    HookPart(lab.world.claude_dir, running(lab.world.home / "gone/ringdeck")).install()
    # More than a pipe holds, and nobody reads it.
    lab.api.calls["large"] = (
        "Write",
        {"file_path": str(lab.work / "shop/large"), "content": "x\n" * 200_000},
    )
    claude = lab.start()
    claude.say("@call:large")
    claude.sees("Do you want to create")
    claude.key("Enter")
    comes_to_rest(lab, claude)
    assert made(lab) == {"large"}
    assert "hook" not in claude.screen().lower()
