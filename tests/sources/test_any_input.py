"""No input makes a reader raise: real files, each with one value replaced by anything at all."""

import contextlib
import copy
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from ringdeck.base.errors import UserError
from ringdeck.config.values import Config
from ringdeck.model.report import Report
from ringdeck.sources.claude.payload import Payload
from ringdeck.sources.monitor import Monitor
from ringdeck.sources.remote import wire
from tests.harness.desk import painted
from tests.harness.records import OPUS, attachment, command_output, compaction, lines, reply
from tests.harness.values import session

AWKWARD = st.sampled_from(["", "\0", "\ud83d", "../x", "0001-01-01T00:00:00", "9" * 5000, 10**400, -1, 1e308])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | AWKWARD
ANYTHING = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=3
)


@st.composite
def damaged(draw, original):
    if draw(st.integers(0, 9)) == 0:
        return draw(st.binary())
    whole = place = copy.deepcopy(original)
    while True:
        name = draw(st.sampled_from(list(place) if isinstance(place, dict) else range(len(place))))
        if not (isinstance(place[name], dict | list) and place[name] and draw(st.integers(0, 4))):
            place[name] = draw(ANYTHING)
            return json.dumps(whole).encode()
        place = place[name]


RECORDS = [reply(5, at=1), attachment(OPUS, at=1), compaction(at=1), command_output("Set model to x", at=1)]
SETTINGS = {
    "autoCompactWindow": 300_000,
    "modelSettings": {OPUS: {"autoCompactWindow": 500_000}},
    "env": {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50", "CLAUDE_CONTEXT_WINDOW": "0"},
}


@settings(max_examples=60)
@given(st.data())
def test_damaged_files_cost_no_other_session_its_reading(world, data):
    if not world.sessions:
        world.add("sound", 138_000)
        world.add("damaged")
    victim = world.sessions[1]
    world.write(victim.registry, data.draw(damaged(victim.entry)))
    world.write(
        victim.transcript, lines(reply(9, at=0), data.draw(damaged(data.draw(st.sampled_from(RECORDS)))))
    )
    world.write(victim.cwd / ".claude/settings.json", data.draw(damaged(SETTINGS)))
    try:
        Payload(data.draw(damaged(json.loads(victim.payload(100_000, 25))))).save()
    except ValueError as refusal:
        assert "payload" in str(refusal)  # noqa: PT017
    row = data.draw(damaged(victim.entry))
    world.write(
        world.claude_dir / "listing", b"[%s, %s]" % (json.dumps(world.sessions[0].entry).encode(), row)
    )
    with Monitor(Config()) as monitor:
        report = monitor.wait_for_report()
    assert painted(report)
    sessions = json.loads(wire.encode(report))["sessions"]
    assert [row["pct_used"] for row in sessions if row["name"] == "sound"] == [35]


def is_json_row(row):
    return row.startswith(b'{"session_id"') and b"NaN" not in row and b"Infinity" not in row


STATUS = json.loads(wire.encode(Report((session(1, "sound"), session(2, "damaged")))))


@given(damaged(STATUS["sessions"][1]).filter(is_json_row))
def test_a_remotes_damaged_row_costs_no_other_and_is_valid_or_left_out(row):
    sound = json.dumps(STATUS["sessions"][0]).encode()
    report = wire.decode_from(
        "devbox", b'{"schema":1,"problems":[],"agent_usage":[],"sessions":[%s,%s]}' % (row, sound)
    )
    assert (report.sessions[-1].name, report.sessions[-1].reading.pct_used) == ("sound", 35)
    assert all(each.host == "devbox" and 0 <= (each.reading.pct_used or 0) <= 100 for each in report.sessions)


@given(damaged(STATUS))
def test_a_remotes_damaged_line_is_taken_or_refused_as_no_status(line):
    with contextlib.suppress(ValueError, UserError):
        assert json.loads(wire.encode(wire.decode_from("devbox", line)))["schema"] == 1
