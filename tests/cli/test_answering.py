"""A request's way from the hook to `ringdeck run` and back, and what it leaves behind."""

from tests.harness.answer_view import ALLOW, BACK, DENY, AnswerView
from tests.harness.hooks import Hook, event_for, question, start_waiting
from tests.harness.world import until

SECRET = "xyzzy"


def test_a_request_leaves_no_trace_in_any_file_or_output(world):
    world.env["TMPDIR"] = str(world.home)
    world.ringdeck("answer", "install", "--debug")
    session = world.add("shop", 138_000)
    start_waiting(session)
    view = AnswerView(world)
    requests = [
        ("Bash", {"command": f"echo {SECRET}\n\ud83d", "description": SECRET}, ALLOW, "allow"),
        (f"mcp__{SECRET}", {SECRET: [SECRET] * 1500}, DENY, "deny"),
        ("AskUserQuestion", question("no", SECRET, text=SECRET), BACK - 1, "allow"),
    ]
    outputs = []
    for arrivals, (tool, arguments, key, behavior) in enumerate(requests, 1):
        hook = Hook(session, event_for(session, tool, arguments))
        view.open(arrivals=arrivals)
        if key == ALLOW:
            outputs.append(world.ringdeck("status", "--json", "--debug"))
        view.press(key)
        assert hook.decision()["behavior"] == behavior
    unanswered = Hook(session, event_for(session, arguments={"command": SECRET}))
    until(lambda: view.arrivals == 4)
    assert view.run.stop() == 0
    assert unanswered.decision() is None

    written = {path: path.read_bytes() for path in world.home.rglob("*") if is_written(path, world)}
    assert any(b"Request 3" in content for content in written.values()), "the log is not among them"
    assert [path for path, content in written.items() if SECRET.encode() in content] == []
    assert SECRET not in view.run.log + "".join(view.run.out) + str(outputs)


def is_written(path, world):
    return path.is_file() and path.parent != world.bin
