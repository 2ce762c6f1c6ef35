import pytest
from hypothesis import given
from hypothesis import strategies as st

from ringdeck.gauge.evidence import StatusLineSnapshot, Switches, WindowCommand, WindowSettings
from ringdeck.gauge.models import Row, Table
from ringdeck.gauge.resolver import percentage, resolve, with_configured_window
from tests.harness.records import HAIKU, OPUS, SONNET
from tests.harness.values import evidence


def snapshot(tokens=138_000, pct=35, model=OPUS, size=1_000_000, at=200.0):
    return StatusLineSnapshot(saved_at=at, model=model, tokens=tokens, pct=pct, model_window=size)


def calibrated(model=OPUS, version="2.1.358", auto_window=600_000):
    row = Row(model, 1_000_000, auto_window, compacts=True, verified_on=version)
    return Table(format=1, verified_on=version, models=(row,))


def settings(for_all=None, **by_model):
    return WindowSettings(tuple(by_model.items()), for_all)


def test_each_source_outranks_the_next():
    shot = snapshot(pct=20)
    readings = [
        with_configured_window(
            resolve(evidence(switches={"override": 900_000}, status_line=shot), calibrated()), 800_000, False
        ),
        with_configured_window(resolve(evidence(status_line=shot), calibrated()), 800_000, False),
        resolve(evidence(status_line=shot), calibrated()),
        resolve(evidence(), calibrated()),
        resolve(evidence()),
        resolve(evidence(model="claude-next")),
    ]
    assert [(reading.window_source, reading.tokens_total) for reading in readings] == [
        ("env_override", 900_000),
        ("config", 800_000),
        ("statusline", 690_000),
        ("calibrated", 600_000),
        ("model_table", 400_000),
        ("default", 200_000),
    ]


def test_an_old_or_partial_calibration_counts_only_where_the_table_has_no_row():
    assert resolve(evidence(), calibrated(version="2.1.300")).window_source == "model_table"
    assert resolve(evidence(), calibrated(auto_window=None)).window_source == "model_table"
    new = evidence(model="claude-next")
    assert resolve(new, calibrated("claude-next", "2.1.300")).window_source == "calibrated"
    assert resolve(new, calibrated("claude-next", auto_window=None)).window_source == "default"


@pytest.mark.parametrize(
    ("tokens", "pct"), [(90_000, 23), (138_000, 35), (58_000, 14), (230_000, 57), (1, 0), (420_000, 100)]
)
def test_rounds_as_claude_code_does(tokens, pct):
    assert resolve(evidence(tokens)).pct_used == pct


@given(st.integers(0, 10**13), st.integers(1, 10**12))
def test_the_percentage_stays_in_range(tokens, window):
    assert 0 <= percentage(tokens, window) <= 100


@pytest.mark.parametrize(
    ("switches", "total", "point"),
    [
        ({"env_window": 250_000, "flag_window": 750_000}, 250_000, 217_000),
        ({"env_window": 250_000, "auto_compact_off": True}, 250_000, None),
        ({"env_window": 500}, 100_000, 67_000),
        ({"env_window": 5_000_000}, 1_000_000, 967_000),
        ({"auto_compact_off": True, "flag_window": 750_000}, 1_000_000, None),
        ({"flag_window": 750_000, "settings": (settings(300_000),)}, 750_000, 717_000),
        ({"flag_window": "auto", "settings": (settings(300_000),)}, 400_000, 367_000),
        ({"settings": (settings(300_000), settings(opus=500_000))}, 300_000, 267_000),
        ({"settings": (settings(), settings(300_000, opus=500_000))}, 500_000, 467_000),
        ({"settings": (settings(300_000, opus=500_000, **{OPUS: "auto"}),)}, 400_000, 367_000),
        ({"settings": (settings(sonnet=500_000),)}, 400_000, 367_000),
        ({"percent": 50}, 1_000_000, 490_000),
        ({"percent": 50, "flag_window": 400_000}, 400_000, 190_000),
        ({"no_1m": True}, 200_000, 167_000),
        ({"max_context": 128_000}, 400_000, 367_000),
        ({"max_context": 128_000, "compact_off": True, "auto_compact_off": True}, 128_000, None),
    ],
)
def test_switches_rank_as_in_claude_code(switches, total, point):
    reading = resolve(evidence(50_000, switches=switches))
    assert (reading.tokens_total, reading.compacts_at, reading.window_source) == (total, point, "model_table")


def test_a_sessions_own_command_outranks_its_flag_for_that_model_alone():
    def total(name):
        own = WindowCommand(name, 600_000, 1)
        return resolve(evidence(switches={"flag_window": 750_000}, own_command=own)).tokens_total

    assert (total("Opus 5.6"), total("Opus 5")) == (600_000, 750_000)


@pytest.mark.parametrize(
    ("version", "total"), [("2.1.339", 400_000), ("2.1.338", 1_000_000), (None, 1_000_000)]
)
def test_the_default_window_depends_on_the_version(version, total):
    assert resolve(evidence(version=version)).tokens_total == total


def test_a_marked_model_has_a_tick_only_once_a_window_is_set():
    assert resolve(evidence(model=f"{SONNET}[1m]")).compacts_at is None
    assert resolve(evidence(model=f"{SONNET}[1m]", switches={"flag_window": 300_000})).compacts_at == 267_000


def test_another_vendors_window_can_come_from_the_sessions_variable():
    assert resolve(evidence(64_000, "glm-5", switches={"max_context": 128_000})).pct_used == 50


def test_measuring_against_the_model_keeps_the_tick():
    reading = with_configured_window(resolve(evidence()), None, against_model=True)
    assert (reading.pct_used, reading.compacts_at) == (14, 367_000)


@pytest.mark.parametrize(
    ("doubtful", "fix"),
    [
        (evidence(model="claude-sonnet-55"), "ringdeck calibrate"),
        (evidence(model="glm-5"), "`window`"),
        (evidence(model=SONNET, history={"marker_recorded": False}), "ringdeck setup"),
        (evidence(history={"model_set_at": 150.0}), "next reply"),
        (evidence(shared=True), "ringdeck setup"),
        (evidence(earlier_switches=Switches(settings=(settings(600_000),))), "ringdeck setup"),
        (evidence(200_001, HAIKU), "ringdeck setup"),
        (evidence(440_001), "ringdeck setup"),
    ],
)
def test_doubt_is_grey_and_names_its_fix(doubtful, fix):
    reading = resolve(doubtful)
    assert (reading.window_source, reading.tokens_total, reading.compacts_at) == ("default", 200_000, None)
    assert fix in reading.note


def test_what_leaves_no_doubt():
    outranked = Switches(env_window=250_000, settings=(settings(600_000),))
    for certain in (
        evidence(440_000),
        evidence(switches={"env_window": 250_000}, earlier_switches=outranked),
        evidence(model=SONNET, history={"marker_recorded": False}, switches={"no_1m": True}),
    ):
        assert resolve(certain).window_source == "model_table"


def test_no_reading_is_never_zero():
    reading = resolve(evidence(None, history={"compacted_at": 150.0}))
    assert (reading.tokens_used, reading.pct_used) == (None, None)
    assert "compacted" in reading.note


@pytest.mark.parametrize(("pct", "total"), [(35, 400_000), (14, 1_000_000), (23, 600_000)])
def test_a_snapshots_window_is_the_first_that_gives_its_percentage(pct, total):
    reading = resolve(evidence(status_line=snapshot(pct=pct)))
    assert (reading.tokens_total, reading.pct_used, reading.window_source) == (total, pct, "statusline")


def test_the_default_window_is_no_candidate_for_a_snapshot():
    unknown = evidence(900, "glm-5", status_line=snapshot(900, 0, "glm-5"))
    assert resolve(unknown).tokens_total == 1_000_000


def test_a_percentage_that_fits_no_window_is_grey():
    assert resolve(evidence(status_line=snapshot(pct=100))).window_source == "default"


@given(st.integers(1_000, 1_000_000), st.integers(100_000, 1_000_000))
def test_a_snapshot_never_gives_another_percentage_than_claude_codes(tokens, window):
    pct = percentage(tokens, window)
    reading = resolve(evidence(tokens, status_line=snapshot(tokens, pct)))
    assert reading.pct_used == pct or (reading.window_source == "default" and pct == 100)


@pytest.mark.parametrize(
    ("fields", "tokens", "source"),
    [
        ({"status_line": snapshot(100_000, 25)}, 100_000, "statusline"),
        ({"status_line": snapshot(100_000, 25), "working": True}, 138_000, "statusline"),
        ({"status_line": snapshot(100_000, 25, at=50)}, 138_000, "statusline"),
        ({"status_line": snapshot(100_000, 25, at=50), "shared": True}, 100_000, "statusline"),
        ({"status_line": snapshot(100_000, 50, HAIKU, 200_000, at=50)}, 138_000, "model_table"),
        ({"status_line": snapshot(360_000, 100, size=200_000)}, 138_000, "model_table"),
        ({"status_line": snapshot(), "history": {"model_set_at": 300.0}}, 138_000, "default"),
        ({"status_line": snapshot(), "history": {"compacted_at": 300.0, "tokens": None}}, None, "statusline"),
    ],
)
def test_when_a_snapshot_counts(fields, tokens, source):
    reading = resolve(evidence(**fields))
    assert (reading.tokens_used, reading.window_source) == (tokens, source)
