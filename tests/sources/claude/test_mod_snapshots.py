"""When the mod's snapshot is a session's number, and when it gives way."""

import json

import pytest

from ringdeck.model.session import Keyboard
from tests.harness.records import HAIKU, command_output, compaction, prompt, reply
from tests.harness.snapshots import save_as_the_mod
from tests.sources.claude.test_tracker import LONG_AGO, look

STARTED = {"startedAt": LONG_AGO * 1000}
SAVED = LONG_AGO + 100
LATER = SAVED + 10


def number(session):
    reading = look(session).reading
    return reading.tokens_used, reading.tokens_total, reading.window_source


def saved_long_ago(world, **entry):
    """A session whose mod told of a rewind to 50k, in a window that the files cannot know."""
    session = world.add("api", **STARTED | entry)
    session.append(prompt(at=SAVED - 20), reply(138_000, at=SAVED - 10))
    save_as_the_mod(session, 50_000, 500_000, saved_at=SAVED, has_keyboard=False, used_at=SAVED - 20)
    return session


def test_it_outranks_the_status_line_and_tells_of_the_keyboard(world):
    session = saved_long_ago(world)
    session.tell_status_line(138_000, 35)
    assert number(session) == (50_000, 500_000, "agent")
    assert look(session).keyboard == Keyboard(False, SAVED - 20)


@pytest.mark.parametrize(
    ("entry", "records"),
    [
        ({}, lambda: [reply(138_000, at=LATER)]),
        ({}, lambda: [compaction(at=LATER)]),
        ({}, lambda: [command_output("Set model to x", at=LATER)]),
        ({"promptedAt": LATER * 1000}, list),
        ({"promptedAt": LATER * 1000, "status": "busy"}, lambda: [reply(138_000)]),
        ({"startedAt": LATER * 1000}, list),
    ],
    ids=["a reply", "a compaction", "a new model", "a prompt", "a running turn", "a new process"],
)
def test_it_gives_way_once_it_has_missed_something(world, entry, records):
    session = saved_long_ago(world, **entry)
    session.append(*records())
    assert look(session).reading.window_source in ("model_table", "default")
    assert look(session).keyboard is None


def test_it_gives_way_to_the_status_line_first(world):
    session = saved_long_ago(world)
    session.append(reply(140_000, at=LATER))
    session.tell_status_line(140_000, 35)
    assert number(session) == (140_000, 400_000, "statusline")


def test_it_may_be_a_moment_behind(world, monkeypatch):
    session = saved_long_ago(world, status="busy", promptedAt=LATER * 1000)
    assert number(session) == (50_000, 500_000, "agent")
    session.register(status="idle", promptedAt=(SAVED + 0.1) * 1000)
    session.append(reply(140_000, at=LATER))
    monkeypatch.setattr("time.time", lambda: LATER + 0.5)
    assert number(session) == (140_000, 500_000, "agent")


@pytest.mark.parametrize("fields", [{"session_id": "before-clear"}, {"window": 0}, {"format": 2}])
def test_one_of_another_session_or_shape_is_passed_over(world, fields):
    session = world.add("api", 138_000)
    save_as_the_mod(session, 50_000, **fields)
    assert number(session) == (138_000, 400_000, "model_table")


def test_more_tokens_than_a_newly_picked_model_holds_read_full(world):
    session = world.add("api", 300_000)
    save_as_the_mod(session, 300_000, 200_000, model=HAIKU, model_window=200_000, compacts_at=None)
    reading = look(session).reading
    assert (reading.model, reading.pct_used, reading.compacts_at, reading.note) == (HAIKU, 100, None, None)


def test_a_resumed_session_compacts_at_the_default_that_its_first_request_brings(world):
    session = world.add("api")
    session.append(reply(138_000, at=LONG_AGO))
    save_as_the_mod(session, 138_000, 1_000_000)
    reading = look(session).reading
    assert (reading.pct_used, reading.compacts_at) == (14, 367_000)


@pytest.mark.parametrize("model_window", [1_000_000, None])
def test_context_uses_it_and_measure_against_applies(world, model_window):
    session = world.add("api", 138_000)
    save_as_the_mod(session, 100_000, 500_000, model_window=model_window)

    def context():
        reading = json.loads(world.ringdeck("context", "--json", session.transcript).stdout)
        return reading["pct_used"], reading["window_source"]

    assert context() == (20, "agent")
    world.write(world.config, 'measure_against = "model"')
    assert context() == (10, "agent")


def test_a_rewind_to_the_start_leaves_no_reading_by_either_route(world):
    with_mod, with_status_line = world.add("api", 138_000), world.add("web", 138_000)
    save_as_the_mod(with_mod, None)
    with_status_line.tell_status_line(138_000, 35)
    with_status_line.tell_status_line(None, None)
    assert [number(session)[0] for session in (with_mod, with_status_line)] == [None, None]


def test_the_status_lines_word_on_the_cache_ends_with_the_next_reply(world):
    session = world.add("api", 138_000)
    payload = json.loads(session.payload(138_000, 35)) | {"prompt_cache": {"expires_at": SAVED, "ttl": "1h"}}
    world.ringdeck("statusline", input=json.dumps(payload))
    assert (look(session).reading.cache_expires_at, look(session).reading.cache_lifetime) == (SAVED, 3600)
    session.append(reply(140_000))
    assert (number(session), look(session).reading.cache_expires_at) == (
        (140_000, 400_000, "statusline"),
        None,
    )
