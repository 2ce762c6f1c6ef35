"""Fetches the agents from npm, then runs a command with no network but loopback and no other processes.

python -m tests.conformance.sealed COMMAND...
"""

import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from ringdeck.gauge.models import built_in_table

CACHE = Path(sys.prefix) / "claude-code"
# Its sandbox still waits for an answer about the network, which is a kind of waiting of its own.
OLDER = "2.1.290"
CHIP = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
# Each is a package, and its program's place in node_modules.
OTHER_AGENTS = {
    "codex": (f"@openai/codex@0.177.3-linux-{CHIP}", "@openai/codex/vendor/*/bin/codex"),
    "opencode": (f"opencode-linux-{CHIP}@1.19.5", "opencode-linux-*/bin/opencode"),
    "opencode2": (f"@opencode/cli-linux-{CHIP}@2.2.5", "@opencode/cli-linux-*/bin/opencode"),
    "pi": ("@earendil-works/pi-coding-agent@1.10.0", ".bin/pi"),
}
NODE_FOR_PI = (22, 19)


def install(version):
    """The platform package holds only the binary, so no install script runs."""
    binary = CACHE / version / "claude"
    if not binary.exists():
        with tempfile.TemporaryDirectory() as folder:
            package = f"@anthropic-ai/claude-code-linux-{CHIP}@{version}"
            subprocess.run(["npm", "pack", "--silent", package], cwd=folder, check=True)
            with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
                binary.parent.mkdir(parents=True, exist_ok=True)
                draft = binary.with_suffix(".part")
                draft.write_bytes(archive.extractfile("package/claude").read())
        draft.chmod(0o755)
        draft.replace(binary)
    return binary


def install_other(package, program):
    folder = CACHE / "others" / package.replace("/", "-")
    if not folder.exists():
        draft = folder.with_name(f"{folder.name}.part")
        subprocess.run(
            ["npm", "install", "--silent", "--ignore-scripts", "--prefix", draft, package], check=True
        )
        draft.replace(folder)
    return str(next(folder.glob(f"node_modules/{program}")))


def node_for_pi():
    """Debian 12's is too old, and then conda-forge's is fetched."""
    version = subprocess.check_output(["node", "-p", "process.versions.node"], text=True)
    if tuple(map(int, version.split("."))) >= NODE_FOR_PI:
        return shutil.which("node")
    node = CACHE / "others/node/bin/node"
    if not node.exists():
        assert shutil.which("micromamba"), "Pi needs Node 22.19 or later: install that, or micromamba"
        create = ["micromamba", "create", "-q", "-y", "-p", node.parents[1], "-c", "conda-forge"]
        subprocess.run([*create, "nodejs>=22.19,<23"], check=True)
    return str(node)


if __name__ == "__main__":
    os.environ["SEALED_CLAUDE"] = str(
        install(os.environ.get("CLAUDE_VERSION") or built_in_table().verified_on)
    )
    os.environ["SEALED_OLDER_CLAUDE"] = str(install(OLDER))
    programs = {name: install_other(*source) for name, source in OTHER_AGENTS.items()}
    os.environ["SEALED_PROGRAMS"] = json.dumps(programs | {"node": node_for_pi()})
    as_user = ["--user", "--map-root-user"] if os.geteuid() else []
    # The shell stays as process 1, to reap the orphans.
    inside = ["sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh", *sys.argv[1:]]
    os.execvp("unshare", ["unshare", *as_user, "--net", "--pid", "--kill-child", "--mount-proc", *inside])
