import json
import sys

import pytest

import ringdeck
from tests.harness.records import HAIKU, lines, reply


@pytest.mark.parametrize(("caller", "pct"), [(None, 19), ("itself", 19), ("another", 95)])
def test_the_callers_override_never_sizes_another_session(world, monkeypatch, caller, pct):
    session = world.add("api", 190_000, HAIKU)
    monkeypatch.setenv("CLAUDE_CONTEXT_WINDOW", "1M")
    if caller:
        monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", session.id if caller == "itself" else caller)
    assert ringdeck.read_context(session.transcript).pct_used == pct


def test_a_hook_gets_its_own_session_with_its_switches(world):
    world.add("other", 20_000)
    session = world.add("api", 150_000, flags=["claude", "--autocompact=600k"])
    done = world.ringdeck("context", "--json", env={"CLAUDE_CODE_SESSION_ID": session.id})
    assert json.loads(done.stdout)["pct_used"] == 25
    assert world.claude_calls() == []


def test_a_transcript_that_is_still_to_come_is_no_reading_and_a_wrong_path_is_an_error(world):
    assert ringdeck.read_context(world.add("fresh").transcript).pct_used is None
    with pytest.raises(FileNotFoundError):
        ringdeck.read_context(world.home / "gone.jsonl")
    with pytest.raises(LookupError):
        ringdeck.read_context()
    assert "~gone.jsonl" in world.ringdeck("context", "~gone.jsonl", code=1).stderr
    assert "directory" in world.ringdeck("context", ".", code=1).stderr
    assert "no transcript" in world.ringdeck("context", code=2).stderr


def test_a_guess_prints_no_percentage(world):
    path = world.write(world.home / "copy.jsonl", lines(reply(100_000, "glm-5")))
    assert "%" not in world.ringdeck("context", path).stdout


def test_the_library_loads_neither_pillow_nor_hid(world):
    script = "import sys; from ringdeck import *; resolve_window('opus'); print(*sys.modules)"
    loaded = set(world.call(sys.executable, "-c", script).stdout.split())
    assert "ringdeck.gauge.resolver" in loaded
    assert not loaded & {"PIL", "hid", "hidraw", "StreamDeck", "rich"}
