"""Boots Debian's kernel in QEMU, with no network and all its files in memory, to run `kernel_checks`."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.platform import supplies
from tests.platform.supplies import PROJECT, cached, call

MODULES = ("dummy_hcd", "usb_f_fs", "usbhid", "hid_generic", "evdev")
VERDICT = "Every check passed."
# Its systemd is old enough not to know the newer decks, so that the udev rule makes a difference.
_RELEASE = "bookworm"
_PACKAGES = "systemd-sysv,udev,dbus,libpam-systemd,login,kmod,python3-venv,sudo"
_UNIT = """[Unit]
Wants=systemd-logind.service systemd-user-sessions.service
After=systemd-logind.service systemd-user-sessions.service

[Service]
WorkingDirectory=/opt/clone
ExecStart=/opt/env/bin/python -u -m tests.platform.kernel_checks
ExecStopPost=systemctl poweroff -ff
StandardOutput=file:/dev/ttyS0
"""


def run(wheel):
    supplies.install_packages("qemu-system-x86", "cpio", "kmod")
    machine = cached("kernel", _build, _RELEASE, _PACKAGES, MODULES, PROJECT["dependencies"])
    root = machine / "root"
    shutil.copy(wheel, root / "opt")
    _pip_install(root, "--force-reinstall", "--no-deps", f"/opt/{wheel.name}")
    supplies.copy_from_clone(root / "opt/clone", "tests/harness", "tests/platform", "pyproject.toml")
    (root / "etc/systemd/system/checks.service").write_text(_UNIT)
    with tempfile.NamedTemporaryFile() as initramfs:
        call(
            "cpio",
            "--quiet",
            "-o",
            "-H",
            "newc",
            "-O",
            initramfs.name,
            input=call("find", ".", cwd=root),
            cwd=root,
        )
        return _boot(machine / "vmlinuz", initramfs.name)


def _build(folder, release, packages, modules, requirements):
    root = folder / "root"
    supplies.debian(root, release, "essential", packages)
    for unneeded in ("doc", "locale", "man"):
        shutil.rmtree(root / "usr/share" / unneeded)
    supplies.debian(folder / "whole", release, "extract", "linux-image-amd64")
    _take_kernel(folder / "whole", folder, modules)
    shutil.rmtree(folder / "whole")
    supplies.wheels(root / "opt/wheels", requirements)
    call("chroot", root, "/usr/bin/python3", "-m", "venv", "/opt/env")
    _pip_install(root, *(f"/opt/wheels/{wheel.name}" for wheel in root.glob("opt/wheels/*")))
    shutil.rmtree(root / "opt/wheels")


def _take_kernel(whole, folder, modules):
    """The kernel itself, and only the modules that are needed, since all of it has to fit in memory."""
    [image] = whole.glob("boot/vmlinuz-*")
    version = image.name.removeprefix("vmlinuz-")
    image.rename(folder / "vmlinuz")
    call("depmod", "-b", whole, version)
    for line in call("modprobe", "-d", whole, "-S", version, "-a", "--show-depends", *modules).splitlines():
        if line.startswith("insmod"):
            module = Path(line.removeprefix("insmod ").strip())
            call("install", "-Dm644", module, folder / "root" / module.relative_to(whole))
    call("depmod", "-b", folder / "root", version, stderr=subprocess.DEVNULL)


def _pip_install(root, *arguments):
    call("chroot", root, "/usr/bin/env", "-i", "/opt/env/bin/pip", "install", "-q", "--no-index", *arguments)


def _boot(kernel, initramfs):
    command = ["timeout", "1200", "qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "2048"]
    command += ["-nic", "none", "-no-reboot", "-display", "none", "-serial", "stdio"]
    command += ["-kernel", kernel, "-initrd", initramfs]
    command += ["-append", "rdinit=/sbin/init systemd.unit=checks.service quiet panic=-1 mitigations=off"]
    passed = False
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, errors="replace"
    ) as qemu:
        for line in qemu.stdout:
            print(line.rstrip(), flush=True)
            passed |= line.strip() == VERDICT
    return passed
