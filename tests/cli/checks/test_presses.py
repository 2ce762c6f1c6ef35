import pytest

from ringdeck.cli.checks.presses import check_presses
from ringdeck.desktop.terminals.context import ProcessContext
from ringdeck.model.report import Report
from ringdeck.model.session import Job, Kind
from tests.harness.terminals import can_pose, fake_xdotool, pose_in_terminal, posix_only
from tests.harness.values import config, session

KITTY = {"KITTY_WINDOW_ID": "7", "WINDOWID": "9"}
TMUX = {"TMUX": "/gone,1,0", "TMUX_PANE": "%1"}


def finding_for(world, env=None, rules="", **fields):
    report = Report((session(world.add("api", env=env).pid, "api", **fields),))
    [finding] = check_presses(report, config(rules))
    return finding


@posix_only
@pytest.mark.parametrize(
    ("env", "program", "afterwards"),
    [
        ({"WEZTERM_PANE": "3"}, "wezterm", "focuses it through wezterm"),
        ({"WINDOWID": "9"}, "xdotool", "focuses it through X11"),
        (KITTY | {"KITTY_LISTEN_ON": "unix:/k"}, "kitty", "focuses it through kitty"),
    ],
)
def test_a_missing_program_is_named_and_installing_it_is_enough(world, env, program, afterwards):
    finding = finding_for(world, env)
    assert finding.level == "warn"
    assert f"a press cannot focus it: `{program}` is not on PATH" in finding.text
    assert f"`{program}`" in finding.fix
    calls = world.recorder(program)
    assert afterwards in finding_for(world, env).text
    assert [call for call in calls() if call[:2] != ["cli", "list"]] == [], "it may only look"


@can_pose
def test_a_kitty_tab_that_may_be_behind_gets_the_two_settings_for_remote_control(world, monkeypatch):
    monkeypatch.setattr(ProcessContext, "count_tabs", lambda _: 2)
    raised = fake_xdotool(world)
    pid, _ = pose_in_terminal(world, "claude", env=KITTY, terminal="kitty")
    [finding] = check_presses(Report((session(pid),)), config())
    assert (finding.level, raised()) == ("warn", [])
    assert "a press gets only near it, through X11: kitty's remote control is off" in finding.text
    assert "allow_remote_control" in finding.fix
    assert "listen_on" in finding.fix


@posix_only
@pytest.mark.parametrize(
    ("tmux", "cause"),
    [
        ("exit 1", "server at /gone does not answer"),
        ("echo '$1 @1 %1 /dev/pts/9'", "no client"),
        ("", "in no pane"),
    ],
)
def test_tmux_needs_a_server_and_a_client(world, tmux, cause):
    world.program("tmux", tmux)
    world.program("xdotool", "")
    finding = finding_for(world, TMUX | {"WINDOWID": "9"})
    assert finding.level == "warn"
    assert cause in finding.text


@posix_only
def test_a_job_is_not_focusable_by_what_it_inherited(world):
    world.program("xdotool", "")
    finding = finding_for(world, {"WINDOWID": "9"}, kind=Kind.BACKGROUND, job=Job("ab12", world.claude_dir))
    assert "X11" not in finding.text
    assert "claude attach ab12" in (finding.fix or "") or "Terminal.app" in finding.text


@pytest.mark.parametrize("program", ["cdoe", "~/bin/cdoe"])
def test_a_press_is_ok_only_if_its_program_is_there(world, program):
    rules = f'[[key]]\nname = "api"\npress = ["{program}"]'
    finding = finding_for(world, rules=rules)
    assert finding.level == "warn"
    assert "a press fails: cannot start" in finding.text
    assert "cdoe" in finding.text
    world.program("cdoe", "")
    assert finding_for(world, rules=rules).level == "ok"


def test_a_session_with_no_key_has_no_press_to_check():
    assert list(check_presses(Report((session(1, entrypoint="sdk-cli"),)), config())) == []
