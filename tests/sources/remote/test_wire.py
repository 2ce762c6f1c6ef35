"""What another release, older or newer, may send."""

import json

import pytest
from msgspec.structs import replace

from ringdeck.model.reading import Note
from ringdeck.model.report import Allowance, Report, Usage
from ringdeck.model.session import Background, ErrorKind, Kind, State, WaitingFor
from ringdeck.sources.remote import wire
from tests.harness.values import session

OF_RELEASE_0_1 = (
    b'{"schema":1,"problems":[],"sessions":[{"session_id":"6f1d2c3b-0a4e-4f5a-9b8c-7d6e5f4a3b2c","pid":112'
    b'57,"host":null,"name":"api","cwd":"/home/dev/work/api","branch":"main","entrypoint":"cli","state":"w'
    b'aiting","stale":false,"model":"claude-opus-5-6","tokens_used":138000,"tokens_total":400000,"pct_used'
    b'":35,"window_source":"model_table","model_window":1000000,"compacts_at":367000,"note":null}]}'
)
NEW_FIELDS = ("waiting_for", "error", "since", "finished_at", "title", "kind")
NEW_FIELDS += ("asks_for", "resets_at", "subagents", "background", "wakes_at")


def received(**changes):
    status = json.loads(wire.encode(Report((session(1),))))
    status["sessions"][0] |= changes
    report = wire.decode_from("devbox", json.dumps(status).encode())
    assert report.problems == ()
    return report.sessions[0]


def test_an_older_remote_gives_nulls():
    report = wire.decode_from("devbox", OF_RELEASE_0_1)
    [row] = json.loads(wire.encode(report))["sessions"]
    assert {row[field] for field in (*NEW_FIELDS, "seen")} == {None}
    assert (row["state"], row["pct_used"], row["host"]) == ("waiting", 35, "devbox")


def test_sessions_cross_whole_and_usage_does_not():
    sessions = (
        session(1, state=State.WAITING, waiting_for=WaitingFor.PLAN, since=17.5, title="Fix the login"),
        session(2, state=State.ERROR, error=ErrorKind.AUTH, finished_at=16.0, kind=Kind.BACKGROUND),
        session(3, state=State.WAITING, asks_for="git push", seen=False, subagents=2),
        session(4, seen=True, background=Background.WAKEUP, wakes_at=18.0, resets_at=19.0),
    )
    line = wire.encode(Report(sessions, usage=(Usage("/home/dev/.claude", 5, Allowance(42, 9, 5)),)))
    five_hour = {"pct_used": 42, "resets_at": 9, "seen_at": 5}
    usage = {"claude_dir": "/home/dev/.claude", "seen_at": 5, "five_hour": five_hour, "seven_day": None}
    assert json.loads(line)["usage"] == [usage]
    assert wire.decode_from("devbox", line) == Report(
        tuple(replace(each, host="devbox") for each in sessions)
    )


@pytest.mark.parametrize("junk", [[], {"a": 1}, True, -1, 1e300, 10**400, "x" * 20_000], ids=range(7))
def test_a_bad_value_in_a_new_field_is_null_and_keeps_the_row(junk):
    remote = received(**dict.fromkeys(NEW_FIELDS, junk))
    assert {getattr(remote, field) for field in NEW_FIELDS} == {None}


def test_a_later_releases_reasons_are_other():
    assert received(state="waiting", waiting_for="a review").waiting_for is WaitingFor.OTHER
    assert received(state="error", error="billing").error is ErrorKind.OTHER


def test_a_note_is_a_note_again_if_this_release_has_it():
    assert received(note=Note.COMPACTED.value).reading.note is Note.COMPACTED
    assert received(note="Something new.").reading.note == "Something new."
