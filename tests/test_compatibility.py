"""What releases 0.1 and 0.2 offer and store. Add to this file; change nothing in it."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import ringdeck
from ringdeck.cli.main import parser
from tests.harness.pixels import arc
from tests.harness.plugin_app import FOLDER_NAME, MK2, PluginApp
from tests.harness.world import RINGDECK, until

# As release 0.1 wrote them, for a ringdeck in /opt/bin. tests/install/released has its service files.
RELEASED = Path(__file__).with_name("released")
CONFIG = """
brightness = 40
dim_after = 0
measure_against = "auto-compact"
deck = "AB12"
claude_dirs = []

[[key]]
cwd = "~/work/ruled"
name = "*"
model = "*"
host = ""
entrypoint = "cli"
position = 1
label = "API"
window = "500k"
hide = false
press = ["echo", "{cwd}", "{pid}", "{session_id}", "{host}"]
"""
CALIBRATED = """{"format": 1, "verified_on": "2.1.358", "models": [{"id": "claude-next", "window": 2000000,
"auto_window": 1000000, "compacts": true, "has_1m": false, "assumed": true, "verified_on": "2.1.358"}]}"""
SNAPSHOT = """{"format": 1, "saved_at": 99999999999.0, "model": "glm-5", "tokens": 100000, "pct": 50,
"model_window": 200000, "claude_dir": null}"""
STATUS_LINE = (
    """set -- "$0" -c 'echo hi'; [ -x /b/ringdeck ] && exec /b/ringdeck statusline -- "$@"; exec "$@\""""
)
COMMANDS = [
    "run --deck AB12 --config c.toml",
    "--config c.toml preview -o p.png --output p.png --model mk2 --demo --watch",
    "status --json --watch",
    "context t.jsonl --json",
    "statusline install",
    "statusline uninstall",
    "calibrate opus sonnet",
    "doctor",
    "config init",
    "config check",
    "service install --print",
    "service uninstall",
    "completion bash",
]


def test_the_library():
    assert {"read_context", "resolve_window", "Reading", "Window", "WindowSource"} <= set(ringdeck.__all__)
    window = ringdeck.resolve_window("claude-opus-4-6[1m]", override=None)
    assert (window.tokens, window.source) == (1_000_000, ringdeck.WindowSource.MODEL_TABLE)


def test_the_commands():
    assert all(parser().parse_args(line.split()).command for line in COMMANDS)


def test_the_json(world):
    session = world.add("api", 138_000)
    reading = {
        "session_id": session.id,
        "model": "claude-opus-5-6",
        "tokens_used": 138_000,
        "tokens_total": 400_000,
        "pct_used": 35,
        "window_source": "model_table",
        "model_window": 1_000_000,
        "compacts_at": 367_000,
        "note": None,
    }
    place = {"pid": session.pid, "host": None, "name": "api", "cwd": str(session.cwd), "branch": "main"}
    row = reading | place | {"entrypoint": "cli", "state": "idle", "stale": False}
    status = world.status()
    assert (status["schema"], status["problems"]) == (1, [])
    assert row.items() <= status["sessions"][0].items()
    assert (
        reading.items() <= json.loads(world.ringdeck("context", "--json", session.transcript).stdout).items()
    )


def test_the_stored_files(world):
    world.write(world.config, CONFIG)
    world.write(world.state / "calibrated.json", CALIBRATED)
    world.add("ruled", 100_000)
    world.add("calibrated", 100_000, "claude-next")
    world.write(world.state / f"snapshots/{world.add('live', 100_000, 'glm-5').id}.json", SNAPSHOT)
    seen = [(one["pct_used"], one["window_source"]) for one in world.status()["sessions"]]
    assert seen == [(20, "config"), (10, "calibrated"), (50, "statusline")]


def test_the_installed_status_line_can_be_taken_out(world):
    settings = world.write(
        world.claude_dir / "settings.json", {"statusLine": {"type": "command", "command": STATUS_LINE}}
    )
    world.ringdeck("statusline", "uninstall")
    assert json.loads(settings.read_text())["statusLine"]["command"] == "echo hi"


def restore(name, folder):
    folder.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(RELEASED / name, folder))


def test_the_files_that_it_wrote(world):
    restore("config.toml", world.config.parent)
    restore("calibrated.json", world.state)
    snapshot = restore("snapshot.json", world.state / "snapshots")
    live = world.add("live", startedAt=None)  # or the snapshot would pass for an earlier process's
    snapshot.rename(snapshot.with_stem(live.id))
    world.add("calibrated", 100_000, "claude-next")
    seen = {row["name"]: (row["pct_used"], row["window_source"]) for row in world.status()["sessions"]}
    assert seen == {"live": (35, "statusline"), "calibrated": (10, "calibrated")}


def test_the_status_line_that_it_installed_still_saves_and_comes_out_whole(world):
    settings = restore("settings.json", world.claude_dir)
    backup = restore("settings.json.ringdeck-backup", world.claude_dir).read_bytes()
    line = json.loads(settings.read_text())["statusLine"]["command"]
    line = line.replace("/opt/bin/ringdeck", f"'{RINGDECK.as_posix()}'")
    shown = world.call("sh", "-c", line, input=world.add("api").payload(100_000, 25)).stdout
    assert shown.rpartition("problems.html\n\n")[2] == "mine\n"  # under Wine, Git's sh starts with a warning
    assert world.status()["sessions"][0]["window_source"] == "statusline"
    world.ringdeck("statusline", "uninstall")
    assert settings.read_bytes() == backup


@pytest.mark.parametrize("answer", ["status.json", "0.2/status.json"])
def test_a_remote_that_still_runs_it_is_named_with_the_fix(world, answer):
    command = f"cat '{(RELEASED / answer).as_posix()}'; sleep 60"
    world.write(world.config, f'[[remote]]\nhost = "old"\nvia = ["env"]\ncommand = {json.dumps(command)}')
    status = world.status()
    assert status["problems"] == ["old: its ringdeck is older than 0.3. Upgrade it there."]
    assert status["sessions"] == []


# As release 0.2 wrote them, for a ringdeck in /opt/bin and a home in /home/dev.
RELEASED_0_2 = RELEASED / "0.2"
COMMANDS_0_2 = [
    "--debug run --deck AB12 --deck CD34",
    "focus",
    "focus api",
    "plugin install --into plugins",
    "plugin uninstall --into plugins",
    "answer install",
    "answer uninstall",
    "completion powershell",
]
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="these files were written on Linux")


def restore_0_2(world, name, folder):
    text = (RELEASED_0_2 / name).read_text()
    text = text.replace("/opt/bin/ringdeck", str(RINGDECK)).replace("/home/dev", str(world.home))
    return world.write(folder / name, text)


def test_the_commands_of_0_2():
    assert all(parser().parse_args(line.split()).command for line in COMMANDS_0_2)


@on_posix
def test_the_usage_file_and_the_json_of_0_2(world):
    restore_0_2(world, "usage.json", world.state)
    then = json.loads(restore_0_2(world, "status.json", world.home).read_text())
    session = world.add("api", 138_000, id=then["sessions"][0]["session_id"])
    session.tell_status_line(138_000, 35)
    now = world.status()
    assert (now["schema"], now["problems"]) == (then["schema"], then["problems"])
    assert (then["sessions"][0] | {"pid": session.pid}).items() <= now["sessions"][0].items()
    [usage_then], [usage_now] = then["usage"], now["usage"]
    for period in ("five_hour", "seven_day"):
        assert usage_then.pop(period).items() <= usage_now[period].items()
    assert usage_then.items() <= usage_now.items()


@on_posix
def test_the_status_line_and_the_hook_of_0_2_run_and_come_out_whole(world):
    file = restore_0_2(world, "settings.json", world.claude_dir)
    backup = restore_0_2(world, "settings.json.ringdeck-backup", world.claude_dir).read_bytes()
    settings = json.loads(file.read_text())
    session = world.add("api")
    shown = world.call("sh", "-c", settings["statusLine"]["command"], input=session.payload(100_000, 25))
    assert shown.stdout == "mine\n"
    until(lambda: world.status()["sessions"][0]["window_source"] == "statusline")
    hook = world.call("sh", "-c", settings["hooks"]["PermissionRequest"][0]["hooks"][0]["command"])
    assert (hook.returncode, hook.stdout, hook.stderr) == (0, "", "")
    world.ringdeck("statusline", "uninstall")
    world.ringdeck("answer", "uninstall")
    assert file.read_bytes() == backup


@on_posix
def test_the_plugin_of_0_2_draws_and_is_found_again(world):
    folder = world.home / "plugins" / FOLDER_NAME
    for name in ("manifest.json", "launch.json"):
        restore_0_2(world, name, folder)
    restore_0_2(world, "launch.sh", folder).chmod(0o755)
    restore_0_2(world, "plugin-folders.json", world.state)
    world.add("api", 138_000)
    with PluginApp(folder, world.home, [MK2]) as app:
        [key] = app.fill(MK2, 1)
        app.wait_for(lambda: key.image and arc(key.image)[0] == "green")
    assert f"removed from {folder}" in world.ringdeck("plugin", "uninstall").stdout
