"""What crosses from a remote, also from one with a later release."""

import json

import pytest
from msgspec.structs import replace

from ringdeck.model.reading import Note
from ringdeck.model.report import Allowance, ProblemKind, Report, Usage
from ringdeck.model.session import Background, ErrorKind, Kind, State, WaitingFor
from ringdeck.sources.remote import wire
from tests.harness.values import session


def received(**changes):
    status = json.loads(wire.encode(Report((session(1),))))
    status["sessions"][0] |= changes
    report = wire.decode_from("devbox", json.dumps(status).encode())
    assert report.problems == ()
    return report.sessions[0]


def test_the_caches_expiry_crosses():
    reading = received(cache_expires_at=1_800_000_000, cache_lifetime=300).reading
    assert (reading.cache_expires_at, reading.cache_lifetime) == (1_800_000_000, 300)


def test_sessions_cross_whole_and_usage_does_not():
    sessions = (
        session(1, state=State.WAITING, waiting_for=WaitingFor.PLAN, since=17.5, title="Fix the login"),
        session(2, state=State.ERROR, error=ErrorKind.AUTH, finished_at=16.0, kind=Kind.BACKGROUND),
        session(3, state=State.WAITING, asks_for="git push", seen=False, subagents=2),
        session(5, state=State.WORKING, retrying=True),
        session(4, seen=True, background=Background.WAKEUP, wakes_at=18.0, resets_at=19.0),
    )
    line = wire.encode(Report(sessions, usage=(Usage("/home/dev/.claude", 5, Allowance(42, 9, 5)),)))
    five_hour = {"pct_used": 42, "resets_at": 9, "seen_at": 5}
    usage = {
        "claude_dir": "/home/dev/.claude",
        "seen_at": 5,
        "five_hour": five_hour,
        "seven_day": None,
        "other_periods": [],
    }
    assert json.loads(line)["usage"] == [usage]
    assert wire.decode_from("devbox", line) == Report(
        tuple(replace(each, host="devbox") for each in sessions)
    )


@pytest.mark.parametrize("junk", [[], {"a": 1}, True, -1, 1e300, 10**400, "x" * 20_000], ids=range(7))
@pytest.mark.parametrize("field", ["since", "title", "subagents"])
def test_a_bad_value_costs_only_its_row_and_is_named(field, junk):
    status = json.loads(wire.encode(Report((session(1), session(2)))))
    status["sessions"][0][field] = junk
    report = wire.decode_from("devbox", json.dumps(status).encode())
    assert [each.pid for each in report.sessions] == [2]
    assert [problem.kind for problem in report.problems] == [ProblemKind.BAD_REMOTE_ROW]


def test_the_sessions_of_a_remotes_own_remotes_are_left_out():
    line = wire.encode(Report((session(1), session(2, host="further"))))
    assert [each.pid for each in wire.decode_from("devbox", line).sessions] == [1]


def test_a_codex_thread_is_one_on_this_side_too():
    asking = session(1, agent="codex", is_thread=True, state=State.UNKNOWN, may_be_asking=True, since=5.0)
    line = wire.encode(Report((asking,)))
    assert wire.decode_from("devbox", line).sessions == (replace(asking, host="devbox"),)


def test_a_later_releases_reasons_are_other():
    assert received(state="waiting", waiting_for="a review").waiting_for is WaitingFor.OTHER
    assert received(state="error", error="billing").error is ErrorKind.OTHER


def test_a_note_is_a_note_again_if_this_release_has_it():
    assert received(note=Note.COMPACTED.value).reading.note is Note.COMPACTED
    assert received(note="Something new.").reading.note == "Something new."
