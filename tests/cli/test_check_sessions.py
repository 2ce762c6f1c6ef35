"""What `doctor` says of sessions, and that doing as it says helps."""

from ringdeck.cli.checks.sessions import check_sessions
from ringdeck.config.values import Config
from ringdeck.sources.monitor import Monitor
from tests.harness.records import reply
from tests.harness.values import config


def complaints(settings=None):
    with Monitor(settings or Config()) as monitor:
        monitor.wait_for_report()
        return [finding for finding in check_sessions(monitor, settings or Config()) if finding.level != "ok"]


def test_a_session_that_has_had_no_prompt_is_ok(world):
    world.add("fresh").tell_status_line(None, None)
    assert complaints() == []


def test_a_typo_in_claude_dirs_is_only_a_missing_folder(world):
    [finding] = complaints(config('claude_dirs = ["~/secnod"]'))
    assert finding.text == f"{world.home / 'secnod'} in `claude_dirs` is not a folder."
    assert "claude agents" not in finding.fix
    assert not (world.home / "secnod").exists()


def test_a_session_that_saves_no_transcript_is_mended_by_the_status_line(world):
    session = world.add("api", promptedAt=1)
    [finding] = complaints()
    assert "ringdeck statusline install" in finding.fix
    session.tell_status_line(100_000, 25)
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
