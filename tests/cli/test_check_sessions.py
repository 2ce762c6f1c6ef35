"""What `doctor` says of sessions, and that doing as it says helps."""

from ringdeck.cli.checks.sessions import check_sessions
from ringdeck.config.values import Config
from ringdeck.sources.monitor import Monitor
from tests.harness.records import reply
from tests.harness.snapshots import save_as_the_mod
from tests.harness.values import config


def findings(settings=None):
    with Monitor(settings or Config()) as monitor:
        monitor.wait_for_report()
        return list(check_sessions(monitor, settings or Config()))


def complaints(settings=None):
    return [finding for finding in findings(settings) if finding.level != "ok"]


def test_each_session_has_a_line_that_says_where_its_number_comes_from(world):
    save_as_the_mod(world.add("api", 138_000), 100_000, 500_000)
    world.add("web", 138_000).tell_status_line(138_000, 23)
    world.add("docs", 138_000)
    numbers = {
        found.text.split()[0]: found.text.partition("): ")[2] for found in findings() if "%" in found.text
    }
    assert numbers == {
        "api": "20% (100k / 500k), from the mod",
        "web": "23% (138k / 600k), from the status line",
        "docs": "35% (138k / 400k), from its files",
    }


def test_a_newer_claude_is_a_warning_only_where_the_list_of_models_is_used(world):
    session = world.add("api", 138_000, version="9.0.0")
    [finding] = complaints()
    assert (finding.level, "is newer than ringdeck's list" in finding.text) == ("warn", True)
    save_as_the_mod(session, 138_000)
    assert complaints() == []


def test_a_session_that_has_had_no_prompt_is_ok(world):
    world.add("fresh").tell_status_line(None, None)
    assert complaints() == []


def test_a_typo_in_claude_dirs_is_only_a_missing_folder(world):
    [finding] = complaints(config('claude_dirs = ["~/secnod"]'))
    assert finding.text == f"{world.home / 'secnod'} in `claude_dirs` is not a folder."
    assert "claude agents" not in finding.fix
    assert not (world.home / "secnod").exists()


def test_a_session_that_saves_no_transcript_is_mended_by_the_mod(world):
    session = world.add("api", promptedAt=1)
    [finding] = complaints()
    assert "ringdeck setup" in finding.fix
    save_as_the_mod(session, 100_000)
    assert complaints() == []


def test_a_damaged_transcript_is_mended_by_a_prompt(world):
    session = world.add("api")
    session.append(b"not a record\n")
    [finding] = complaints()
    assert "prompt" in finding.fix
    session.append(reply(100_000))
    assert complaints() == []


def test_a_broken_calibration_is_mended_by_deleting_it(world):
    file = world.write(world.state / "calibrated.json", "{")
    [finding] = complaints()
    assert (str(file) in finding.text, finding.fix.startswith("Delete it")) == (True, True)
    file.unlink()
    assert complaints() == []
