import shutil

import pytest

from ringdeck.config.ssh import RemoteMode, command_for, focus_command_for
from ringdeck.config.values import Remote
from ringdeck.model.faces import DisplayState, Ring, SessionFace
from tests.harness.pixels import has_arc, shows
from tests.harness.records import reply
from tests.harness.world import SYSTEM_PATH, until
from tests.system.conftest import signal_all

pytestmark = pytest.mark.system
STALE = SessionFace(("train",), Ring("stale"), DisplayState.STALE, host="devbox")


@pytest.mark.parametrize("fault", ["cut", "frozen", "frozen behind a master"])
def test_a_remote_ring_appears_moves_goes_stale_and_recovers(world, far, fault):
    if "master" in fault:
        with (world.home / "ssh_config").open("a") as config:
            config.write(f"ControlPath {world.home}/master\n")
        world.spawn("ssh", "-M", "-N", "devbox")
        until((world.home / "master").exists)
    local = world.add("api", 40_000)
    remote = far.add("train", 100_000)
    deck = world.plug()
    world.start("run")
    until(lambda: has_arc(deck, 1, "green", 25))
    remote.append(reply(200_000))
    until(lambda: has_arc(deck, 1, "green", 50))

    far.sshd.suspend()
    connection = far.sshd.children(recursive=True)
    signal_all(connection, "kill" if fault == "cut" else "suspend")
    local.append(reply(80_000))
    until(lambda: has_arc(deck, 0, "green", 20) and shows(deck, 1, STALE))

    remote.append(reply(240_000))
    signal_all([far.sshd, *connection], "resume")
    assert until(lambda: has_arc(deck, 1, "green", 60))
    assert "devbox: connected; sessions listed: 1" in world.ringdeck("doctor", "--all").stdout


def test_a_host_without_ringdeck(world, far):
    (far.home / "local/ringdeck").unlink()
    assert world.status()["problems"][0].startswith("devbox: ringdeck is not found there")


def test_a_refused_key_gives_no_prompt(world, far):
    (far.home / "user.pub").write_text("")
    assert "Permission denied" in world.status()["problems"][0]


FISH = pytest.param(
    "fish", marks=pytest.mark.skipif(not shutil.which("fish"), reason="fish is not installed")
)


@pytest.mark.parametrize("shell", ["bash", "tcsh", FISH])
def test_each_shell_there_finds_ringdeck_keeps_a_word_whole_and_reports_a_missing_program(world, shell):
    """As sshd does, this hands the last word to the user's shell."""
    program = shutil.which(shell, path=SYSTEM_PATH)
    assert program, f"{shell} is not installed; .ci/run lists the Debian packages"
    calls = world.recorder("ringdeck")
    (world.home / "local").mkdir()
    (world.bin / "ringdeck").rename(world.home / "local/ringdeck")
    path = f"{world.home}/local:{world.bin}"
    world.write(world.home / ".profile", f"PATH={path}\n")
    world.write(world.home / ".tcshrc", f"setenv PATH {path}\n")
    world.write(world.home / "config/fish/config.fish", f"status is-login; and set -x PATH {path}\n")
    word = "-a!b !! 'c' \"d\" \\\\ $HOME `e` (f) *"

    def over_ssh(command):
        return world.call(program, "-c", command[-1], env={"SHELL": program}).returncode

    assert over_ssh(command_for(Remote("devbox"))) == 0
    assert over_ssh(focus_command_for(Remote("devbox"), word, RemoteMode.FOCUS)) == 0
    assert world.call(*command_for(Remote("box", via=("env", f"SHELL={program}")))).returncode == 0
    watch = ["status", "--json", "--watch"]
    assert calls() == [watch, ["focus", "--", word], watch]
    assert over_ssh(command_for(Remote("devbox", command="/nowhere/ringdeck"))) == 127
