"""The installed line, in each real shell that this machine has."""

import contextlib
import json
import os
import shutil
import sys
import time
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ringdeck.install.parts.statusline import unwrap_status_line, wrap_status_line
from ringdeck.install.shells import Shell
from ringdeck.sources.claude.followers import read_usage
from ringdeck.sources.claude.payload import TIME_VARIABLE
from tests.harness.world import RINGDECK, until

# Found on import, before a test's world replaces PATH.
SHELLS = [path for path in map(shutil.which, ["sh", "bash", "zsh"]) if path]
POWERSHELL = shutil.which("pwsh")
SLEEP = shutil.which("sleep")
needs_sh = pytest.mark.skipif(sys.platform == "win32", reason="it runs the line and its stand-ins in sh")
in_every_shell = pytest.mark.parametrize("shell", SHELLS, ids=os.path.basename)

AWKWARD_BYTES = b'{"a": "%s \\n $HOME `x` \xc3\xa9 \xff\x81."}\r\n\n'
USERS_LINE = """wait; cat; echo "it's $0 $# $PPID"; echo warned >&2; exit 3 # mine"""
STATES = {"deleted": None, "broken": "echo trace; echo back >&2; exit 1", "hanging": f"exec {SLEEP} 600"}


@pytest.fixture(autouse=True)
def _end_what_the_line_left(world):
    yield
    for process in left_behind(world):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def left_behind(world):
    """The processes that this test started, which alone have its HOME. They are nobody's children."""
    found = []
    for process in psutil.process_iter():
        # On Windows, one that is starting or ending can fail with any OSError.
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get("HOME") == str(world.home) and process.pid != os.getpid():
                process.info = process.as_dict(["environ", "cmdline"])
                found.append(process)
    return found


def run(world, shell, command, payload, **options):
    done = world.call(shell, "-c", command, input=payload, text=False, **options)
    return done.stdout, done.stderr, done.returncode


def stand_in(world, script):
    if script:
        world.program("ringdeck", script)
    return world.bin / "ringdeck"


def snapshot(world):
    return json.loads(until(lambda: list(world.state.glob("snapshots/*.json")))[0].read_text())


@given(st.none() | st.text(min_size=1), st.text(st.characters(exclude_characters="\0/\\"), min_size=1))
def test_any_line_and_any_folder_come_back_out(line, folder):
    program = Path("/", f"<line>{folder}'’", "ringdeck")
    assert unwrap_status_line(wrap_status_line(program, line and f"<program>{line}")) == (
        program,
        line and f"<program>{line}",
    )
    assert unwrap_status_line(wrap_status_line(program, None, Shell.POWERSHELL)) == (program, None)


@needs_sh
@in_every_shell
@pytest.mark.parametrize("script", STATES.values(), ids=STATES)
def test_the_users_line_cannot_tell_whatever_state_ringdeck_is_in(world, shell, script):
    world.program("sleep", f'[ "$1" != 1 ] || exec {SLEEP} 600')  # so that no kill ends a wait for ringdeck
    line = wrap_status_line(stand_in(world, script), USERS_LINE)
    for payload in (b"", AWKWARD_BYTES, AWKWARD_BYTES * 5_000):
        expected = payload + f"it's {shell} 0 {os.getpid()}\n".encode(), b"warned\n", 3
        assert run(world, shell, line, payload) == expected


@needs_sh
@in_every_shell
def test_a_line_that_ignores_a_large_payload_runs(world, shell):
    line = wrap_status_line(stand_in(world, None), "echo mine")
    assert run(world, shell, line, b" " * 200_000, restore_signals=False) == (b"mine\n", b"", 0)


@needs_sh
@in_every_shell
def test_it_saves_from_a_folder_with_quotes_in_its_name(world, shell):
    program = world.home / "my 'tools' $x" / "ringdeck"
    program.parent.mkdir()
    program.symlink_to(RINGDECK)
    payload = world.add("api").payload(100_000, 25).encode()
    assert run(world, shell, wrap_status_line(program, "cat"), payload) == (payload, b"", 0)
    assert snapshot(world)["tokens"] == 100_000


@needs_sh
@in_every_shell
@pytest.mark.parametrize("meddling", ["", f"export {TIME_VARIABLE}=1798270151.N"], ids=["date", "no %N"])
def test_a_slow_save_is_dated_by_when_its_payload_came(world, shell, meddling):
    slow = f'until [ -e "$HOME/go" ]; do sleep 0.05; done; {meddling}\n"{RINGDECK}" "$@"'
    world.program("sleep", f'[ "$1" = 1 ] && exec {SLEEP} 60; exec {SLEEP} "$1"')
    payload = world.add("api").payload(100_000, 25).encode()
    before = time.time()
    run(world, shell, wrap_status_line(stand_in(world, f': > "$HOME/started"; {slow}'), "true"), payload)
    until((world.home / "started").exists)
    after = time.time()
    (world.home / "go").touch()
    assert before - 0.02 < snapshot(world)["saved_at"] < after  # a pipe's clock is coarse


@needs_sh
@in_every_shell
def test_a_hung_saver_shows_no_payload_and_is_killed(world, shell):
    world.program("sleep", f'[ "$1" != 1 ] || until [ -e "$HOME/go" ]; do {SLEEP} 0.05; done')
    hanging = stand_in(world, f': > "$HOME/started"; {STATES["hanging"]}')
    run(
        world,
        shell,
        wrap_status_line(hanging, "true"),
        b"a private topic " * 10_000,
        env={"TMPDIR": str(world.home)},
    )
    until((world.home / "started").exists)
    assert left_behind(world)
    assert "private topic" not in str([process.info for process in left_behind(world)])
    files = [path for path in world.home.rglob("*") if path.is_file()]
    assert not [path for path in files if b"private topic" in path.read_bytes()]
    (world.home / "go").touch()
    until(lambda: not left_behind(world))


@needs_sh
@in_every_shell
def test_alone_it_shows_a_gauge_or_nothing(world, shell):
    payload = world.add("api", 138_000).payload(138_000, 35).encode()
    gauge = "Opus 5.6 · 35% · 138k / 400k\n".encode()
    assert run(world, shell, wrap_status_line(RINGDECK, None), payload) == (gauge, b"", 0)
    assert run(world, shell, wrap_status_line(stand_in(world, None), None), payload) == (b"", b"", 0)


@pytest.mark.skipif(not POWERSHELL, reason="PowerShell 7 is not installed")
def test_powershell_shows_a_gauge_or_nothing(world):
    payload = world.add("api", 138_000).payload(138_000, 35).encode()
    for program, shown in ((RINGDECK, "Opus 5.6 · 35% · 138k / 400k"), (world.home / "O'Neil’s", "")):
        command = (
            "-NoProfile",
            "-NonInteractive",
            "-Command",
            wrap_status_line(program, None, Shell.POWERSHELL),
        )
        done = world.call(POWERSHELL, *command, input=payload, text=False)
        assert (done.stdout.decode().strip(), done.stderr, done.returncode) == (shown, b"", 0)


@pytest.mark.parametrize(
    "form", [["save"], [], ["--", sys.executable, "-c", ""]], ids=["save", "gauge", "--"]
)
def test_every_form_saves_the_snapshot_and_the_usage(world, form):
    limits = {"five_hour": {"used_percentage": 42, "resets_at": time.time() + 3_600}}
    payload = json.loads(world.add("api").payload(100_000, 25)) | {"rate_limits": limits}
    world.ringdeck("statusline", *form, input=json.dumps(payload))
    assert snapshot(world)["tokens"] == 100_000
    assert read_usage(world.claude_dir, time.time()).five_hour.pct_used == 42


@pytest.mark.parametrize("form", [["save"], []], ids=["save", "gauge"])
def test_the_shells_time_counts_in_any_locale(world, form):
    payload = world.add("api").payload(100_000, 25)
    world.ringdeck("statusline", *form, input=payload, env={TIME_VARIABLE: "1000,25"})
    assert snapshot(world)["saved_at"] == 1000.25
