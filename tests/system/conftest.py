import contextlib
import os
import shutil
import socket

import psutil
import pytest

from tests.harness.world import RINGDECK, SYSTEM_PATH, World, until


@pytest.fixture
def needs(world):
    return world.link_real_programs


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
