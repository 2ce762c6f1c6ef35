"""No input makes a reader raise: real files, each with one value replaced by anything at all."""

import copy
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from ringdeck.config.values import Config
from ringdeck.model.report import Report
from ringdeck.sources.claude.statusline.payload import Payload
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
        report = monitor.settled()
    assert painted(report)
    sessions = json.loads(wire.encode(report))["sessions"]
    assert [one["pct_used"] for one in sessions if one["name"] == "sound"] == [35]


@given(damaged(json.loads(wire.encode(Report((session(1),), ("a problem",))))))
def test_a_remotes_line_gives_valid_sessions_or_is_refused(line):
    try:
        report = wire.decode_from("devbox", line)
    except ValueError:
        report = Report()
    assert all(one.host == "devbox" and 0 <= (one.reading.pct_used or 0) <= 100 for one in report.sessions)
