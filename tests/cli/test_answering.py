"""A request's way from a script to `ringdeck run` and back, and what it leaves behind."""

from contextlib import closing

from ringdeck.model.faces import Control
from tests.harness.hand import Hand
from tests.harness.scripts import Script, bash, question, start_waiting

SECRET = "xyzzy"


def test_a_request_or_a_reply_leaves_no_trace_in_any_file_or_output(world):
    world.env["TMPDIR"] = str(world.home)
    session = world.add("shop", 138_000)
    start_waiting(session)
    hand = Hand(world.plug("mk2"))
    run = world.start("run", "--debug")
    with closing(Script(session.pid, session.id, last_reply=SECRET)) as script:
        script.ask(bash(f"echo {SECRET}\n\ud83d"), subagent=SECRET)
        script.ask(question("no", SECRET, text=SECRET))
        hand.open(showing=Control.DENY)
        status = world.ringdeck("status", "--json", "--debug")
        hand.press(Control.ALLOW)
        assert script.command()["allows"]
        hand.open(showing=Control.DENY)
        hand.mark(SECRET)
        hand.press(Control.ANSWER)
        assert script.command()["choices"] == [[1]]
        assert run.stop() == 0

    written = {path: path.read_bytes() for path in world.home.rglob("*") if is_written(path, world)}
    assert any(b"Answer(" in content for content in written.values()), "the log is not among them"
    assert [path for path, content in written.items() if SECRET.encode() in content] == []
    assert SECRET not in run.log + "".join(run.out) + str(status)


def is_written(path, world):
    return path.is_file() and path.parent != world.bin


def test_the_hook_of_an_earlier_release_does_nothing(world):
    done = world.ringdeck("answer", "hook", input='{"tool_name": "Bash"}')
    assert (done.stdout, done.stderr) == ("", "")
