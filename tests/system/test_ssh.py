import contextlib
import os
import shutil
import socket

import psutil
import pytest

from ringdeck.board.faces import Gauge, Mood, SessionFace
from tests.harness.pixels import has_arc, shows
from tests.harness.records import reply
from tests.harness.world import RINGDECK, World, until
from tests.system.conftest import SYSTEM_PATH

pytestmark = pytest.mark.system
STALE = SessionFace("train", Gauge("stale"), Mood.STALE, "devbox")


@pytest.fixture
def far(world, needs):
    """Another machine: a world of its own, behind a real sshd on loopback."""
    needs("ssh-keygen")
    far = World()
    for key in ("host", "user"):
        world.call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", far.home / key)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Only a login shell finds ringdeck. The profile also keeps the system's PATH, and its `claude`, out.
    (far.home / "local").mkdir()
    (far.home / "local/ringdeck").symlink_to(RINGDECK)
    far.write(
        far.home / ".profile",
        f"PATH={far.home}/local:{far.bin}\necho 'Welcome {{home}}'\nprintf 'Last login'\n",
    )
    far.write(far.home / "banner", "Authorised use only\n")
    variables = " ".join(f"{name}={value}" for name, value in far.env.items())
    far.write(
        far.home / "sshd_config",
        f"ListenAddress 127.0.0.1:{port}\nHostKey {far.home}/host\nAuthorizedKeysFile {far.home}/user.pub\n"
        f"Banner {far.home}/banner\nStrictModes no\nPidFile none\nPermitUserRC no\nSetEnv {variables}\n",
    )
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    far.sshd = psutil.Process(
        far.spawn(shutil.which("sshd", path=SYSTEM_PATH), "-D", "-f", far.home / "sshd_config").pid
    )
    until(lambda: any(link.status == "LISTEN" for link in far.sshd.net_connections()))

    # OpenSSH ignores HOME, so a wrapper points it at this world's config.
    world.write(
        world.home / "ssh_config",
        f"Host devbox\nHostName 127.0.0.1\nPort {port}\nIdentityFile {far.home}/user\nIdentitiesOnly yes\n"
        f"UserKnownHostsFile {world.home}/known_hosts\nStrictHostKeyChecking accept-new\n",
    )
    world.program("ssh", f'exec {shutil.which("ssh", path=SYSTEM_PATH)} -F {world.home}/ssh_config "$@"')
    world.write(world.config, '[[remote]]\nhost = "devbox"')
    yield far
    signal_all(far.sshd.children(recursive=True), "kill")
    far.close()


def signal_all(processes, how):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            getattr(process, how)()


@pytest.mark.parametrize("fault", ["cut", "frozen", "frozen behind a master"])
def test_a_remote_ring_appears_moves_goes_stale_and_recovers(world, far, fault):
    if "master" in fault:
        with (world.home / "ssh_config").open("a") as config:
            config.write(f"ControlPath {world.home}/master\n")
        world.spawn("ssh", "-M", "-N", "devbox")
        until((world.home / "master").exists)
    local, remote = world.add("api", 40_000), far.add("train", 100_000)
    deck, _ = world.plug(), world.start("run")
    until(lambda: has_arc(deck, 1, "green", 25, remote=True))
    remote.append(reply(200_000))
    until(lambda: has_arc(deck, 1, "green", 50, remote=True))

    far.sshd.suspend()
    connection = far.sshd.children(recursive=True)
    signal_all(connection, "kill" if fault == "cut" else "suspend")
    local.append(reply(80_000))
    until(lambda: has_arc(deck, 0, "green", 20) and shows(deck, 1, STALE))

    remote.append(reply(240_000))
    signal_all([far.sshd, *connection], "resume")
    assert until(lambda: has_arc(deck, 1, "green", 60, remote=True))
    assert "devbox: connected; sessions listed: 1" in world.ringdeck("doctor").stdout


def test_a_host_without_ringdeck(world, far):
    (far.home / "local/ringdeck").unlink()
    assert world.status()["problems"][0].startswith("devbox: ringdeck is not found there")


def test_a_refused_key_gives_no_prompt(world, far):
    (far.home / "user.pub").write_text("")
    assert "Permission denied" in world.status()["problems"][0]
