"""Windows CPython under Wine, with no network: the portable tests, then the wheel beside Claude Code.

Wine comes from Debian 13, in a chroot, since Claude Code does not start under Debian 12's.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tarfile
import threading

from ringdeck.gauge.models import built_in_table
from tests.platform import progress, supplies
from tests.platform.supplies import CACHE, PROJECT, cached, call

USER = "Zoë 李"  # cp1252 has one of these letters, and lacks the other
ROOT = CACHE / "wine/debian"
PREFIX = CACHE / "wine/prefix"
DRIVE = PREFIX / "drive_c"
HOME = DRIVE / "users" / USER
PYTHON = HOME / "env/Scripts/python.exe"
RINGDECK = HOME / ".local/bin/ringdeck.exe"
SHELL_FOLDER = r"C:\git\Library\usr\bin"
LONGEST_RUN = "40m"
_MOST_STARTS = 3
_SERVER_LOST = 75  # an exit code, as is the next
_NO_TESTS = 5
_WINE = {
    "PATH": "/usr/bin",
    "USER": USER,
    "HOME": str(PREFIX),
    "LANG": "C.UTF-8",
    "TERM": "xterm-256color",
    "XDG_RUNTIME_DIR": "/tmp",
    "WINEPREFIX": str(PREFIX),
    "WINEDEBUG": "-all",
}
# The cache has the same path on both sides of the chroot. Every process ends with the namespace.
_SEAL = """ip link set lo up; mkdir -p "$0$1"; mount --bind "$1" "$0$1"
mount --rbind /dev "$0/dev"; mount -t proc proc "$0/proc"; shift; "$@" """


def run(wheel, *arguments):
    supplies.install_packages("iproute2", *([] if shutil.which("npm") else ["npm"]))
    cached("wine/debian", supplies.debian, "trixie", "essential", "wine,wine64")
    cached("wine/python", _conda, "python=3.11")
    cached("wine/git", _conda, "m2-bash")  # what Git Bash is built on
    cached("wine/powershell", _conda, "powershell")
    cached("wine/claude", _claude, built_in_table().verified_on)
    # pip reads markers for the system that it runs on, so it would leave out what only Windows needs.
    for_tests = [line.partition(";")[0] for line in PROJECT["optional-dependencies"]["test"]] + ["colorama"]
    cached("wine/wheels", supplies.wheels, [*PROJECT["dependencies"], *for_tests, "uv"], "win_amd64")
    recipes = [path.read_text() for path in sorted(CACHE.glob("wine/*.recipe")) if path.stem != "prefix"]
    cached("wine/prefix", lambda *_: _sealed("prepare").check_returncode(), *recipes)
    shutil.copy(wheel, DRIVE)
    (HOME / progress.RESULTS).write_text("")
    for _ in range(_MOST_STARTS):
        code = _sealed("test", wheel.name, *arguments).returncode
        if code != _SERVER_LOST:
            break
    return code == 0


def _conda(folder, *packages):
    assert shutil.which("micromamba"), "the Wine rig needs micromamba, to fetch from conda-forge"
    folder.rmdir()
    source = ["--platform", "win-64", "--override-channels", "-c", "conda-forge", "-r", CACHE / "mamba"]
    call(
        "micromamba",
        "create",
        "-yq",
        *source,
        "-p",
        folder,
        *packages,
        env=os.environ | {"CONDA_OVERRIDE_WIN": "10"},
    )
    shutil.rmtree(folder / "lib", ignore_errors=True)  # it is laid out for Linux, and would hide `Lib`
    shutil.rmtree(CACHE / "mamba")


def _claude(folder, version):
    packed = (
        folder
        / call(
            "npm", "pack", "--silent", f"@anthropic-ai/claude-code-win32-x64@{version}", cwd=folder
        ).strip()
    )
    with tarfile.open(packed) as archive:
        (folder / "claude.exe").write_bytes(archive.extractfile("package/claude.exe").read())
    packed.unlink()


def _sealed(*arguments):
    limit = ["timeout", "--verbose", "--foreground", "--signal=KILL", LONGEST_RUN]
    namespaces = ["unshare", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
    inside = [sys.executable, "-m", "tests.platform.wine", *arguments]
    return subprocess.run([*limit, *namespaces, "sh", "-ec", _SEAL, ROOT, CACHE, *inside], input=b"")


# All that follows runs inside the seal.


def in_chroot(*command, cwd=HOME, env=None):
    variables = [f"{name}={value}" for name, value in (_WINE | (env or {})).items()]
    return [shutil.which("chroot"), ROOT, "/usr/bin/env", "-iC", cwd, *variables, *command]


def as_windows(path):
    return "C:\\" + str(path.relative_to(DRIVE)).replace("/", "\\")


def _boot():
    no_downloads = {"WINEDLLOVERRIDES": "mscoree=;mshtml="}  # of Mono and Gecko
    script = "wineserver -p > /dev/null; wineboot -i > /dev/null 2>&1"
    call(*in_chroot("sh", "-ec", script, cwd=PREFIX, env=no_downloads))


def _end_with_the_server():
    """Windows programs that have lost it can wait for ever."""
    subprocess.run(in_chroot("wineserver", "-w", cwd=PREFIX))
    print("\nWine's server has ended, which is a fault of Wine's.", flush=True)
    os._exit(_SERVER_LOST)


def _shut_down():
    """So that the registry is saved."""
    call(*in_chroot("sh", "-c", "wineserver -k; wineserver -w", cwd=PREFIX))


def _pip_install(*arguments):
    call(*in_chroot("wine", PYTHON, "-m", "pip", "install", "-qq", "--no-index", *arguments))


def _uv_install(wheel):
    """As the README says. uv has launchers of its own, and puts the command outside its environment."""
    offline = ["--no-index", "--find-links", r"C:\wheels", "--python", r"C:\python\python.exe"]
    install = ["tool", "install", "-q", "--force", "--reinstall", "--compile-bytecode", *offline, wheel]
    call(*in_chroot("wine", PYTHON.with_name("uv.exe"), *install))


def _prepare():
    _boot()
    call(
        "cp",
        "-al",
        *(CACHE / "wine" / name for name in ("python", "git", "powershell", "claude", "wheels")),
        DRIVE,
    )
    (DRIVE / "git/Library/tmp").mkdir(exist_ok=True)
    call(
        *in_chroot("wine", r"C:\python\python.exe", "-m", "compileall", "-q", "-x", "test", r"C:\python\Lib")
    )
    call(*in_chroot("wine", r"C:\python\python.exe", "-m", "venv", "env"))
    _pip_install(*map(as_windows, DRIVE.glob("wheels/*.whl")))
    _shut_down()
    return True


def _test(wheel_name, *arguments):
    _boot()
    watcher = threading.Thread(target=_end_with_the_server, daemon=True)
    watcher.start()
    try:
        return _install_and_test(wheel_name, arguments)
    finally:
        watcher.join(2)  # a program may end of the server's loss before that is seen


def _install_and_test(wheel_name, arguments):
    from tests.platform import wine_checks

    shutil.rmtree(DRIVE / "Temp", ignore_errors=True)
    wheel = as_windows(DRIVE / wheel_name)
    _pip_install("--force-reinstall", "--no-deps", wheel)
    only_checks = arguments == ("--checks",)
    passed = only_checks or _run_tests(arguments)
    if only_checks or not arguments:
        _uv_install(wheel)
        passed &= wine_checks.run()
    return passed


def _run_tests(arguments):
    supplies.copy_from_clone(HOME / "ringdeck")
    earlier = progress.results_in(shutil.copy(HOME / progress.RESULTS, HOME / progress.EARLIER_RESULTS))
    failed = [test for outcome, test in earlier if outcome == "failed"]
    if earlier:
        done = {test for _, test in earlier}
        print(f"Going on after {len(done)} tests. Failed so far: {failed}", flush=True)
    no_hanging = ["-o", "faulthandler_timeout=150", "-o", "faulthandler_exit_on_timeout=true"]
    pytest = [
        "wine",
        PYTHON,
        "-m",
        "pytest",
        "-q",
        "-n",
        "4",
        "--tb=short",
        "--color=no",
        "-p",
        progress.__name__,
        *no_hanging,
        *arguments,
    ]
    variables = {"WINEPATH": SHELL_FOLDER, "PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"}
    # Through a pipe, which Wine's own processes would hold open if it were the one that we were given.
    command = in_chroot(*pytest, cwd=HOME / "ringdeck", env=variables)
    tests = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    relay = subprocess.Popen(["cat"], stdin=tests.stdout)
    tests.wait()
    with contextlib.suppress(subprocess.TimeoutExpired):
        relay.wait(1)
    return not failed and (tests.returncode == 0 or (bool(earlier) and tests.returncode == _NO_TESTS))


if __name__ == "__main__":
    sys.exit(not {"prepare": _prepare, "test": _test}[sys.argv[1]](*sys.argv[2:]))
