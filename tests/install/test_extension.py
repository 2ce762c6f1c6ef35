import json
import shutil
import subprocess
from importlib.resources import files

import pytest

ENTRY = "./ringdeck.js"
NODE = shutil.which("node")  # found before a world replaces the environment
PLAIN = {
    "none": None,
    "own plugins": b'\xef\xbb\xbf{\r\n\t"theme":"nord", "plugin": ["mine"]}\r\n',
    "an empty list": b'{"plugin": [ ]}',
}

# Windows refuses to replace a file that ringdeck is reading.
REFUSED_TWICE = """
import fs from "node:fs"
import { syncBuiltinESMExports } from "node:module"
const reallyRename = fs.promises.rename
let refusals = 2
fs.promises.rename = async (...paths) => {
  if (refusals-- > 0) throw Object.assign(new Error(), { code: "EPERM" })
  await reallyRename(...paths)
}
syncBuiltinESMExports()
statusFile("pi", () => ({ state: "waiting" })).changed()
setTimeout(() => {}, 200)
"""


@pytest.fixture
def tui(world):
    return world.home / "config/opencode/tui.json"


def test_pi_gets_one_script_which_doctor_checks_and_uninstall_removes(world):
    script = world.home / "pi/extensions/ringdeck.js"
    env = {"PI_CODING_AGENT_DIR": str(world.home / "pi")}
    assert "extension" not in world.ringdeck("doctor", "--all", env=env).stdout
    world.write(script, "// mine")
    assert "is not ringdeck's" in world.ringdeck("extension", "install", "pi", env=env, code=1).stderr
    world.ringdeck("extension", "uninstall", "pi", env=env)
    assert script.read_text() == "// mine"
    script.unlink()
    assert "ringdeck extension install pi" in world.ringdeck("doctor", "--all", env=env).stdout

    world.ringdeck("extension", "install", "Pi", env=env)
    assert json.dumps(str(world.state / "agents")) in script.read_text()
    assert "Nothing to change" in world.ringdeck("extension", "install", "pi", env=env).stdout
    world.write(script, script.read_text() + "// an older release")
    assert "not as this ringdeck would write it" in world.ringdeck("doctor", "--all", env=env).stdout
    world.ringdeck("extension", "uninstall", "pi", env=env)
    assert not script.exists()


@pytest.mark.parametrize("before", PLAIN.values(), ids=PLAIN)
def test_opencodes_settings_come_back_byte_for_byte(world, tui, before):
    if before:
        world.write(tui, before)
    for _ in range(2):
        world.ringdeck("extension", "install", "opencode")
    assert json.loads(tui.read_bytes())["plugin"] == [*json.loads(before or "{}").get("plugin", []), ENTRY]
    world.ringdeck("extension", "uninstall", "opencode")
    assert (tui.read_bytes() if tui.exists() else None) == before
    assert not (tui.parent / ENTRY).exists()


def test_settings_with_comments_are_left_to_the_user_who_is_told_what_to_add(world, tui):
    before = f'{{\n  // "plugin": ["{ENTRY}"],\n  "theme": "nord", // dark\n}}'
    world.write(tui, before)
    assert f'"plugin": ["{ENTRY}"]' in world.ringdeck("extension", "install", "opencode", code=1).stderr
    assert tui.read_text() == before
    assert "does not list" in world.ringdeck("doctor", "--all", code=1).stdout

    edited = world.write(tui, before.replace('// "plugin"', '"plugin"')).read_text()
    assert "Nothing to change" in world.ringdeck("extension", "install", "opencode").stdout
    assert f'take "{ENTRY}" out' in world.ringdeck("extension", "uninstall", "opencode", code=1).stderr
    assert tui.read_text() == edited
    assert (tui.parent / ENTRY).exists()


@pytest.mark.skipif(not NODE, reason="the script needs Node")
def test_a_status_is_not_lost_when_its_file_cannot_be_replaced_at_once(world):
    writer = files("ringdeck.install").joinpath("extension/writer.js").read_text()
    script = world.write(world.home / "agent.mjs", writer.replace("<folder>", "agents") + REFUSED_TWICE)
    subprocess.run([NODE, script], cwd=world.home, check=True)
    assert [json.loads(file.read_text())["state"] for file in world.home.glob("agents/*.json")] == ["waiting"]
