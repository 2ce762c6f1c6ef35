import json

import pytest

from tests.harness.parts import write_as_an_older_release

ENTRY = "./ringdeck.js"
PLAIN = {
    "none": None,
    "own plugins": b'\xef\xbb\xbf{\r\n\t"theme":"nord", "plugin": ["mine"]}\r\n',
    "an empty list": b'{"plugin": [ ]}',
}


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
    assert "Nothing to change" in world.ringdeck("extension", "install", "pi", env=env).stdout
    write_as_an_older_release(script, script.read_bytes() + b"// an older release")
    assert "not as this ringdeck would write it" in world.ringdeck("doctor", "--all", env=env).stdout
    world.ringdeck("extension", "uninstall", "pi", env=env)
    assert list(script.parent.iterdir()) == []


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


def test_the_entry_that_opencode_2_has_copied_goes_too(world, tui):
    world.ringdeck("extension", "install", "opencode")
    copy = world.write(tui.with_name("cli.json"), {"theme": "nord", "plugins": ["mine", ENTRY]})
    world.ringdeck("extension", "uninstall", "opencode")
    assert json.loads(copy.read_text()) == {"theme": "nord", "plugins": ["mine"]}
    assert list(tui.parent.iterdir()) == [copy]


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_the_single_script_of_an_earlier_release_is_replaced_or_removed(world, command):
    before = "// This gives each session a key.\n// `ringdeck extension install` wrote it, and"
    script = world.write(world.home / ".pi/agent/extensions/ringdeck.js", before)
    world.ringdeck("extension", command, "pi")
    assert script.read_text() != before if command == "install" else not script.exists()


def test_scripts_whose_first_file_was_deleted_are_still_removed(world, tui):
    world.ringdeck("extension", "install", "opencode")
    (tui.parent / ENTRY).unlink()
    world.ringdeck("extension", "uninstall", "opencode")
    assert list(tui.parent.iterdir()) == []


def test_a_consent_reaches_each_extension_that_has_a_use_for_it_and_goes_with_it(world, tui):
    world.remove_program("claude")
    pi, opencode = world.home / ".pi/agent/extensions/ringdeck", tui.parent / "plugins/ringdeck"

    def given(folder):
        return [
            name
            for name, value in json.loads((folder / "consents.json").read_text()).items()
            if value is True
        ]

    for agent in ("pi", "opencode"):
        world.ringdeck("extension", "install", agent)
    assert not list(world.home.rglob("consents.json"))
    for consent in ("answer", "control"):
        world.ringdeck(consent, "install")
    assert (given(pi), given(opencode)) == (["control"], ["answer", "control"])
    world.ringdeck("control", "uninstall")
    assert (given(pi), given(opencode)) == ([], ["answer"])
    world.ringdeck("extension", "uninstall", "opencode")
    assert not opencode.exists()
