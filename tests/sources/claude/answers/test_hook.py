"""The real hook, in its own process, against the real listener."""

from ringdeck.model.requests import Allow
from tests.harness.hooks import ask
from tests.harness.world import until


def test_allow_reaches_the_hook(listener, session):
    hook = ask(session)
    [request] = until(lambda: listener.requests)
    assert (request.pid, request.tool, request.fields) == (session.pid, "Bash", (("command", "touch made"),))
    listener.answer(Allow(request.id))
    assert listener.requests == ()
    assert hook.decision() == {"behavior": "allow"}
