import contextlib
import io
import json
import os
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest
from PIL import Image

from tests.harness.pixels import arc
from tests.harness.records import reply
from tests.harness.system import patiently
from tests.harness.world import REPOSITORY, RINGDECK, until

needs_a_pty = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminal devices")


def heed_ctrl_c():
    """Tests that a script runs in the background would pass its deafness on."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def on_a_terminal(world, *arguments, until_seen=None, **env):
    controller, tty = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), tty)
    process = world.spawn(
        RINGDECK, *arguments, env={"TERM": "xterm", **env}, preexec_fn=heed_ctrl_c, **streams
    )
    os.close(tty)
    screen = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(controller, 4096):
            screen += chunk
            if until_seen and until_seen.encode() in screen:
                until_seen = process.send_signal(signal.SIGINT)
    os.close(controller)
    assert process.wait() == 0
    return screen.decode()


@needs_a_pty
def test_colour_on_a_terminal_unless_no_color_is_set(world):
    world.add("api", 138_000)
    green = "\x1b[32m"
    assert green in on_a_terminal(world, "status")
    assert green not in on_a_terminal(world, "status", NO_COLOR="1")


@needs_a_pty
@pytest.mark.parametrize("command", [["run"], ["status", "--watch"]])
def test_the_live_table(world, command):
    world.add("api", 138_000)
    assert "138k / 400k" in on_a_terminal(world, *command, until_seen="35%")


def test_no_claude_is_an_ordinary_state(world):
    world.remove_program("claude")
    for command in ("status", "preview"):
        assert "Claude Code was not found. `ringdeck preview --demo`" in world.ringdeck(command).stderr


def test_preview_draws_the_sessions_and_watch_keeps_it_current(world):
    session, png = world.add("api", 100_000), world.home / "new/deck.png"

    def first_key():
        return arc(Image.open(io.BytesIO(patiently(png.read_bytes))).crop((14, 14, 110, 110)))

    assert world.ringdeck("preview", "--model", "XL", "-o", png).stdout == f"{png}\n"
    assert first_key() == ("green", 25)
    watch = world.start("preview", "--model", "xl", "-o", png, "--watch")
    until(lambda: watch.out)
    session.append(reply(200_000))
    until(lambda: first_key() == ("green", 50))
    assert "cannot write" in world.ringdeck("preview", "--demo", "-o", world.home, code=1).stderr


def test_watch_repeats_itself_as_a_sign_of_life(world):
    world.add("api", 100_000)
    watch = world.watch()
    until(lambda: len(watch.out) >= 2)
    assert watch.out[0] == watch.out[1]


def test_config_init_writes_the_example_once(world):
    assert "defaults apply" in world.ringdeck("config", "check").stdout
    world.ringdeck("config", "init")
    assert world.config.read_bytes() == (REPOSITORY / "config/example.toml").read_bytes()
    assert "is valid" in world.ringdeck("config", "check").stdout
    world.config.write_text("# mine")
    world.ringdeck("config", "init", code=1)
    assert world.config.read_text() == "# mine"


@pytest.mark.parametrize("command", ["run", "status", "preview --demo", "config check", "service install"])
def test_a_broken_config_stops_the_start(world, command):
    path = world.write(world.home / "mine.toml", "brightnes = 5")
    message = world.ringdeck(*command.split(), env={"RINGDECK_CONFIG": str(path)}, code=2).stderr
    assert f"{path}: unknown setting `brightnes`" in message


def test_a_named_config_must_exist_and_a_font_must_be_one(world):
    assert "no such file" in world.ringdeck("--config", "gone.toml", "status", code=2).stderr
    world.write(world.config, 'font = "config.toml"')
    assert "is not a font" in world.ringdeck("config", "check", code=2).stderr


@pytest.mark.parametrize("payload", ["", "rubbish", json.dumps({"session_id": "../../escape"}), "valid"])
def test_a_failure_to_save_never_breaks_the_users_line(world, payload):
    world.write(world.state, "a file where the folder should be")
    payload = world.add("api").payload(100_000, 25) if payload == "valid" else payload
    done = world.ringdeck("statusline", "--", "sh", "-c", "cat; exit 7", input=payload, code=7)
    assert done.stdout == payload


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows looks in the current folder")
def test_the_users_status_line_is_found_by_path_alone(world):
    world.write(world.bin / "line.cmd", "@echo installed")
    world.write(world.home / "line.exe", world.program("cloned", "echo cloned").read_bytes())
    assert world.ringdeck("statusline", "--", "line").stdout == "installed\n"


def test_a_pipe_gets_utf_8_on_both_streams(world):
    world.add("café 李", 138_000)
    as_bytes = {"text": False, "input": b""}
    table = world.call(RINGDECK, "status", **as_bytes).stdout
    assert "café 李".encode() in table
    assert b"\r" not in table
    assert "é李.toml".encode() in world.call(RINGDECK, "status", "--config", "é李.toml", **as_bytes).stderr


@pytest.mark.parametrize(
    "command", ["status", "status --json --watch", "status --watch", "doctor", "config check"]
)
def test_a_reader_that_has_gone_ends_a_command_quietly(world, command):
    world.add("api", 138_000)
    process = world.spawn(RINGDECK, *command.split(), stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    assert (process.wait(120), process.stderr.read()) == (0, b"")


def test_version(world):
    assert world.ringdeck("--version").stdout == f"ringdeck {version('ringdeck')}\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs /bin/bash")
def test_completion(world):
    script = """eval "$(ringdeck completion bash)"
    COMP_LINE='ringdeck preview --model pl'; COMP_POINT=${#COMP_LINE}
    _python_argcomplete ringdeck; echo "${COMPREPLY[@]}" """
    assert (
        world.call("/bin/bash", "-c", script, env={"PATH": str(RINGDECK.parent)}).stdout == "plus plus-xl\n"
    )


def test_a_mistyped_claude_dir_is_named_and_not_created(world):
    world.write(world.config, 'claude_dirs = ["~/nope"]')
    assert "nope in `claude_dirs` is not a folder" in world.status()["problems"][0]
    assert world.claude_calls().count("agents --json") == 1
    world.ringdeck("statusline", "install", code=1)
    assert not (world.home / "nope").exists()


def test_a_broken_config_does_not_block_the_status_lines_removal(world):
    world.ringdeck("statusline", "install")
    world.write(world.config, "brightness = 150")
    assert "is removed" in world.ringdeck("statusline", "uninstall").stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_config_init_on_a_full_disk_leaves_nothing(world):
    done = world.call("sh", "-c", 'ulimit -f 0; exec "$0" config init', RINGDECK)
    assert (done.returncode, f"cannot write {world.config}" in done.stderr) == (1, True)
    assert not list(world.config.parent.iterdir())
    world.ringdeck("config", "init")


@pytest.mark.skipif(sys.platform == "win32", reason="closes the streams in sh")
@pytest.mark.parametrize("closed", ["<&- 2>&-", "<&- >&- 2>&-"])
@pytest.mark.parametrize("command", ["status --json", "statusline -- sh -c :", "statusline install"])
def test_closed_standard_streams_are_no_failure(world, command, closed):
    done = world.call("sh", "-c", f'exec "$0" {command} {closed}', RINGDECK)
    assert done.returncode == 0
    if (command, closed) == ("status --json", "<&- 2>&-"):
        assert json.loads(done.stdout)["sessions"] == []


def test_debug_shows_the_cause_of_a_failure(world):
    world.write(world.claude_dir / "settings.json", "{")
    assert "Caused by JSONDecodeError" in world.ringdeck("--debug", "statusline", "install", code=1).stderr
    assert "Caused by" not in world.ringdeck("statusline", "install", code=1).stderr
