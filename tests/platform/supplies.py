"""What the rigs fetch, and the cache that keeps it."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from tests.harness.world import REPOSITORY

CACHE = Path(os.environ.get("RIG_CACHE") or Path(sys.prefix, "rigs")).resolve()
PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]


def call(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def cached(name, build, *recipe):
    """The folder that `build(folder, *recipe)` makes. It is made again when the recipe changes."""
    folder = CACHE / name
    stamp = folder.with_name(f"{folder.name}.recipe")
    if not (stamp.exists() and stamp.read_text() == repr(recipe)):
        print(f"Fetching {name} into {CACHE}", flush=True)
        stamp.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        build(folder, *recipe)
        stamp.write_text(repr(recipe))
    return folder


def install_packages(*packages):
    if subprocess.run(["dpkg", "-s", *packages], capture_output=True).returncode:
        call("apt-get", "update", "-qq")
        call("apt-get", "install", "-y", "-qq", "--no-install-recommends", *packages)


def debian(folder, release, variant, packages):
    """A small Debian, from the mirror that this machine uses."""
    install_packages("mmdebstrap")
    call("apt-get", "update", "-qq")
    mirrors = call("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian")
    call(
        "mmdebstrap",
        "-q",
        f"--variant={variant}",
        f"--include={packages}",
        release,
        folder,
        mirrors.split()[0],
    )


def wheels(folder, requirements, *platforms):
    options = [
        "--python-version",
        "3.11",
        "--only-binary",
        ":all:",
        *(f"--platform={tag}" for tag in platforms),
    ]
    call(sys.executable, "-m", "pip", "download", "-qq", *options, "-d", folder, *requirements)


def copy_from_clone(target, *names):
    """The files that git would commit, as they are now."""
    listed = call(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *names, cwd=REPOSITORY
    )
    shutil.rmtree(target, ignore_errors=True)
    for name in listed.split("\0"):
        if (REPOSITORY / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(REPOSITORY / name, target / name)
