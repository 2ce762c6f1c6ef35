"""Random installs, edits by the user, kills and uninstalls. RANDOM_HOMES=200 tries more homes."""

import itertools
import json
import os
import random
import re
import sys
import traceback

import pytest

from ringdeck.cli.main import dispatch
from ringdeck.install import settings
from ringdeck.install.parts import PARTS, plugin
from tests.harness.homes import contents_of
from tests.harness.plugin_app import FOLDER_NAME

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it forks, and edits a systemd unit")

OWN_COMMANDS = [
    f"{kind.command} {action} {kind.name if kind.name != kind.command else ''}"
    for kind in PARTS
    for action in ("install", "install", "uninstall")
    if kind.job
]
SHARED_COMMANDS = ["setup --yes", "setup --yes --with service statusline answer control", "uninstall --yes"]
JSON_FILES = [".claude/settings.json", "second/settings.json", "config/opencode/tui.json"]
TEXT_FILES = [
    "config/systemd/user/ringdeck.service",
    "config/ringdeck/config.toml",
    ".claude/skills/ringdeck/NOTES.md",
    f"config/opendeck/plugins/{FOLDER_NAME}/icons/mine.txt",
    "state/ringdeck/notes.txt",
]
# ringdeck's own, which are edited only while they are there.
SCRIPTS = [
    ".claude/skills/ringdeck/hooks/register.js",
    ".pi/agent/extensions/ringdeck.js",
    "config/opencode/plugins/ringdeck/link.js",
    f"config/opendeck/plugins/{FOLDER_NAME}/launch.sh",
]
KILLED, CRASHED = 99, 98


def run(world, command, claude_dir, killed_at=0):
    """Runs the command in a fork, which is killed before its change number `killed_at` to a file."""
    output = world.home / "work/output"
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code != CRASHED, output.read_text()
        return code, output.read_text()
    changes = itertools.count(1)

    def kill(event, _):
        if event in ("os.rename", "os.remove", "os.chmod", "os.rmdir") and next(changes) == killed_at:
            os._exit(KILLED)

    try:
        sys.stdout = sys.stderr = output.open("w", buffering=1)
        os.environ["CLAUDE_CONFIG_DIR"] = str(world.home / claude_dir)
        sys.addaudithook(kill)
        os._exit(dispatch(command.split()))
    except BaseException:  # noqa: BLE001
        traceback.print_exc()
        os._exit(CRASHED)


def edit(world, chance, word, name):
    """Puts a word of the user's into a file."""
    file = world.home / name
    text = file.read_text() if file.exists() else ""
    if name not in JSON_FILES:
        world.write(file, f"{text}# {word}\n")
    else:
        values = json.loads(text or "{}")
        if chance.random() < 0.4 and "tui" not in name:
            values.setdefault("statusLine", {"type": "command", "command": f"echo {word}"})[word] = 1
        else:
            values[word] = True
        world.write(file, json.dumps(values, indent=chance.choice([None, 2, 7])))


def empty_by_accident(world, name):
    if (world.home / name).exists():
        world.write(world.home / name, "")


def users_words(world):
    return set(re.findall(r"mine-\d+-", str(contents_of(world.home))))


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_HOMES", "4"))))
def test_nothing_of_the_users_is_lost_and_whatever_stays_is_named(world, monkeypatch, seed):
    monkeypatch.setattr(settings, "_QUIET_FOR", 0)
    monkeypatch.setattr(settings, "_TIME_TO_FILL", 0)
    monkeypatch.setattr(plugin, "output_of", lambda *_, **__: "")  # starting its launcher takes long
    world.program("systemctl", "")
    for folder in ("work", "second", ".pi/agent", "config/opencode", "config/opendeck"):
        (world.home / folder).mkdir(parents=True)
    chance = random.Random(seed)
    for number, name in enumerate(chance.sample(JSON_FILES, 2), 100):
        edit(world, chance, f"mine-{number}-", name)
    users_files = {*contents_of(world.home), *JSON_FILES, *TEXT_FILES}
    for step in range(12):
        if chance.random() < 0.5:
            edit(world, chance, f"mine-{step}-", chance.choice(JSON_FILES + TEXT_FILES))
        installed = [name for name in SCRIPTS if (world.home / name).exists()]
        if installed and chance.random() < 0.5:
            edit(world, chance, f"mine-{200 + step}-", chance.choice(installed))
        if chance.random() < 0.25:
            empty_by_accident(world, chance.choice(JSON_FILES))
        command = chance.choice(chance.choice([OWN_COMMANDS, SHARED_COMMANDS]))
        before = users_words(world)
        killed_at = chance.choice([0, chance.randint(1, 8), chance.randint(1, 60)])
        run(world, command, chance.choice([".claude", ".claude", "second"]), killed_at)
        assert before <= users_words(world), f"step {step}: {command}"

    before = users_words(world)
    # From each shell, since an earlier uninstall has forgotten the folder in which it left something.
    outcomes = [run(world, "uninstall --yes", claude_dir) for claude_dir in (".claude", "second")]
    said = "".join(output for _, output in outcomes)
    assert ([code for code, _ in outcomes], users_words(world)) == ([0, 0], before), said
    for name, found in contents_of(world.home).items():
        path = world.home / name
        if found and name in users_files:
            assert b"ringdeck" not in found[0] or name.endswith(".toml"), f"a part is still in {name}"
        elif found:
            assert re.search(rf"{re.escape(str(path))}[,.] ", said), f"{name} stays unnamed"
