"""Earlier releases, installed from this repository's history. That needs git, pip and a package index."""

import subprocess
import sys
from pathlib import Path

from tests.harness.system import script_in
from tests.harness.world import REPOSITORY


def install_release(commit, venv_folder):
    """Return the `ringdeck` command of that commit. An environment that has one already is used as it is."""
    ringdeck = script_in(Path(venv_folder).absolute(), "ringdeck")
    if not ringdeck.exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv_folder], check=True, timeout=120)
        pip_install(venv_folder, f"git+{REPOSITORY.as_uri()}@{commit}")
    return ringdeck


def pip_install(venv_folder, *arguments):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    python = script_in(Path(venv_folder).absolute(), "python")
    subprocess.run([*pip, "--python", python, "install", *arguments], check=True, timeout=600)
