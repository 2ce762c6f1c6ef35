"""The real Claude Code's end of the link: its consents, and whatever becomes of ringdeck."""

import re
import shutil
import signal
from contextlib import closing

import psutil
import pytest

from ringdeck.link.wire import ask_who_is_linked
from ringdeck.model.acts import Stage
from tests.conformance.asking import PATIENT, comes_to_rest, give_consents
from tests.harness.scripts import Commander
from tests.harness.world import until

pytestmark = pytest.mark.conformance
DIALOG = "Do you want to proceed?"


def has_exited(claude):
    try:
        process = psutil.Process(claude.pid)
        return (process.status(), process.num_threads()) == (psutil.STATUS_ZOMBIE, 1)  # tmux may reap it late
    except psutil.NoSuchProcess:
        return True


def test_a_consent_that_is_taken_away_ends_in_a_running_session(lab, commander):
    give_consents(lab, "answer", "control")
    claude = lab.start()
    claude.say("@call:bash")
    [request] = commander.requests(claude.pid)
    lab.world.ringdeck("answer", "uninstall")
    assert commander.end_of(commander.answer(claude.pid, request.id, within=PATIENT)) is Stage.LATE
    assert (commander.session(claude.pid).requests, commander.session(claude.pid).may_answer) == ((), False)
    claude.sees(DIALOG)
    claude.key("Escape")
    until(lambda: commander.session(claude.pid).acts)

    lab.world.ringdeck("mod", "install")
    lab.world.ringdeck("control", "uninstall")
    until(lambda: not commander.listener.linked)
    later = lab.start(folder="blog")
    for session in (claude, later):
        session.say("@call:bash")
        session.sees(DIALOG)
    assert commander.listener.linked == {}
    assert not list(lab.work.glob("*/made-by-lab"))


def test_a_request_is_answered_by_a_ringdeck_that_starts_later_but_not_from_a_shared_folder(lab):
    give_consents(lab, "answer")
    claude = lab.start()
    claude.say("@call:bash")
    claude.sees(DIALOG)
    with closing(Commander()) as first:
        [request] = first.requests(claude.pid)
    with closing(Commander()) as second:
        assert second.requests(claude.pid) == (request,)
        assert second.end_of(second.answer(claude.pid, request.id, within=PATIENT)) is Stage.ALLOWED
        comes_to_rest(claude)
        assert (lab.work / "shop/made-by-lab").exists()

        (lab.world.home / ".local/state/ringdeck/link").chmod(0o777)
        claude.say("@call:bash2")
        claude.sees(DIALOG)
        until(lambda: not second.listener.linked)


def test_sessions_work_and_exit_whatever_becomes_of_ringdeck(lab):
    give_consents(lab, "answer", "control")
    validation = lab.world.call("claude", "plugin", "validate", lab.world.claude_dir / "skills/ringdeck")
    assert (validation.returncode, "Validation passed" in validation.stdout) == (0, True)
    assert not re.search(r"without .catch: (tool|classic.Permission)", validation.stdout)

    def work_and_exit(terminal, editor):
        job = ("claude", "-p", "--permission-mode", "default", "lab @call:bash2")
        assert lab.world.call(*job, cwd=lab.work, timeout=60).stdout == "Done.\n"
        assert not list(lab.work.rglob("also-made-by-lab"))
        editor.say("@use=20000")
        editor.type("lab @call:bash2")
        until(lambda: editor.heard("control_request"))
        assert editor.end() == 0
        terminal.say("@call:bash")
        terminal.sees(DIALOG)
        terminal.key("Enter")
        until((lab.work / "shop/made-by-lab").exists)
        (lab.work / "shop/made-by-lab").unlink()
        comes_to_rest(terminal)
        assert "ringdeck" not in terminal.screen().lower()
        terminal.type("/exit")
        until(lambda: has_exited(terminal), 15)

    lab.world.plug()
    run = lab.world.start("run")
    pairs = [(lab.start(), lab.start_in_editor()) for _ in range(4)]
    until(lambda: len(ask_who_is_linked() or ()) == 8, 60)
    work_and_exit(*pairs.pop())
    run.process.send_signal(signal.SIGSTOP)
    work_and_exit(*pairs.pop())
    run.stop(signal.SIGKILL)
    work_and_exit(*pairs.pop())
    # All that the mod knows of ringdeck is its folders, so that is as if it had been deleted.
    for folder in (lab.world.home / ".local/state/ringdeck", lab.world.state):
        shutil.rmtree(folder)
    work_and_exit(*pairs.pop())
