import pytest
from msgspec.structs import asdict

from ringdeck.model.session import Background, ErrorKind, State
from ringdeck.model.states import settle
from tests.harness.values import session

LIMITED = {"state": State.WORKING, "error": ErrorKind.RATE_LIMIT, "failed_at": 100}
CASES = {
    "a short wait is a retry": (
        LIMITED | {"retries_at": 160},
        {"state": "working", "retrying": True, "error": None, "resets_at": None},
    ),
    "a long wait is a limit with its reset": (
        LIMITED | {"retries_at": 17_100},
        {"state": "error", "retrying": False, "error": "rate_limit", "resets_at": 17_100},
    ),
    "only a limit has a reset": (
        LIMITED | {"retries_at": 17_100, "error": ErrorKind.SERVER},
        {"state": "error", "resets_at": None},
    ),
    "a subagent keeps a turn from finishing": (
        {"state": State.IDLE, "finished_at": 5, "subagents": 1, "background": Background.SHELL},
        {"state": "working", "finished_at": None, "background": None},
    ),
    "a subagent hides no wait": (
        {"state": State.WAITING, "subagents": 1, "asks_for": "git push"},
        {"state": "waiting", "waiting_for": "other", "asks_for": None},
    ),
    "a failed turn has not finished": (
        {"state": State.ERROR, "finished_at": 5, "retrying": True},
        {"error": "other", "finished_at": None, "retrying": False},
    ),
}


@pytest.mark.parametrize(("told", "settled"), CASES.values(), ids=CASES)
def test_what_a_state_means(told, settled):
    assert settled.items() <= asdict(settle(session(1, **told))).items()
