"""Fetches Claude Code from npm, then runs a command with no network but loopback and no other processes.

python -m tests.conformance.sealed COMMAND...
"""

import os
import platform
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from ringdeck.gauge.models import built_in_table

CACHE = Path(sys.prefix) / "claude-code"
# Its sandbox still waits for an answer about the network, which is a kind of waiting of its own.
OLDER = "2.1.290"


def install(version):
    """The platform package holds only the binary, so no install script runs."""
    binary = CACHE / version / "claude"
    if not binary.exists():
        chip = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
        with tempfile.TemporaryDirectory() as folder:
            package = f"@anthropic-ai/claude-code-linux-{chip}@{version}"
            subprocess.run(["npm", "pack", "--silent", package], cwd=folder, check=True)
            with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
                binary.parent.mkdir(parents=True, exist_ok=True)
                draft = binary.with_suffix(".part")
                draft.write_bytes(archive.extractfile("package/claude").read())
        draft.chmod(0o755)
        draft.replace(binary)
    return binary


if __name__ == "__main__":
    os.environ["SEALED_CLAUDE"] = str(
        install(os.environ.get("CLAUDE_VERSION") or built_in_table().verified_on)
    )
    os.environ["SEALED_OLDER_CLAUDE"] = str(install(OLDER))
    as_user = ["--user", "--map-root-user"] if os.geteuid() else []
    # The shell stays as process 1, to reap the orphans.
    inside = ["sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh", *sys.argv[1:]]
    os.execvp("unshare", ["unshare", *as_user, "--net", "--pid", "--kill-child", "--mount-proc", *inside])
