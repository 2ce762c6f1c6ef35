"""The mod as a part, and the status line that stands in for it."""

import json

import pytest

from ringdeck.install.parts.mod import ModPart
from ringdeck.sources.claude import folders
from tests.harness.homes import contents_of
from tests.harness.parts import findings_of, write_as_an_older_release

SETUP = ("setup", "--yes", "--without", "service")


def settings_of(claude_dir):
    file = claude_dir / "settings.json"
    return json.loads(file.read_bytes()) if file.exists() else {}


def make_claude_old(world):
    world.mend_claude(before='[ "$1" = --version ] && echo "2.1.290 (Claude Code)" && exit')


def test_setup_installs_the_mod_with_no_consent_and_leaves_the_settings_untouched(world):
    settings = world.write(world.claude_dir / "settings.json", '{"model":  "opus"}')
    stamp = settings.stat().st_ino, settings.stat().st_mtime_ns
    world.ringdeck(*SETUP)
    mod = ModPart(world.claude_dir)
    assert (mod.is_installed(), mod.consents()) == (True, {})
    assert (settings.stat().st_ino, settings.stat().st_mtime_ns) == stamp
    assert list(world.claude_dir.glob("settings.json?*")) == []


def test_install_is_safe_to_repeat_and_uninstall_puts_back_what_was_there(world):
    before = contents_of(world.claude_dir)
    assert "installed in" in world.ringdeck("mod", "install").stdout
    assert "Nothing to change" in world.ringdeck("mod", "install").stdout
    mod = ModPart(world.claude_dir)
    write_as_an_older_release(mod.path / "hooks/register.js", b"// an older one")
    assert [finding.level for finding in findings_of(ModPart)] == ["warn"]
    assert (mod.install(), findings_of(ModPart)[0].level) == (True, "ok")
    snapshot = world.write(world.state / "snapshots/mod.7.json", "{}")
    world.ringdeck("mod", "uninstall")
    assert (contents_of(world.claude_dir), snapshot.exists()) == (before, False)


def test_a_skill_of_the_same_name_is_left_alone(world):
    world.write(world.claude_dir / "skills/ringdeck/SKILL.md", "mine")
    world.write(world.claude_dir / "skills/ringdeck/consents.json", {"answer": True})
    before = contents_of(world.claude_dir)
    for part in ("mod", "answer"):
        assert "is not ringdeck's" in world.ringdeck(part, "install", code=1).stderr
        world.ringdeck(part, "uninstall")
    assert contents_of(world.claude_dir) == before


@pytest.mark.parametrize(
    ("is_managed", "settings"),
    [
        (False, {"disableAllHooks": True}),
        (False, {"enabledPlugins": {"ringdeck@skills-dir": False}}),
        (True, {"allowManagedModsOnly": True}),
    ],
)
def test_doctor_names_a_setting_that_stops_the_mod(world, is_managed, settings):
    file = world.write(
        folders.MANAGED_SETTINGS if is_managed else world.claude_dir / "settings.json", settings
    )
    for level in ("warn", "FAIL"):
        [finding] = findings_of(ModPart)
        assert (finding.level, str(file) in finding.text) == (level, True)
        ModPart(world.claude_dir).install()


def test_with_an_old_claude_code_the_status_line_stands_in_and_all_say_why(world):
    make_claude_old(world)
    said = world.ringdeck(*SETUP).stdout
    for title in ("The mod", "The consent to answer"):
        assert f"{title} cannot work here: Claude Code 2.1.290 is too old" in said
    assert (ModPart(world.claude_dir).is_installed(), list(settings_of(world.claude_dir))) == (
        False,
        ["statusLine"],
    )
    assert "warn the mod cannot run: Claude Code 2.1.290" in world.ringdeck("doctor").stdout

    world.mend_claude()
    assert "The status line is in place" in world.ringdeck(*SETUP).stdout
    assert ModPart(world.claude_dir).is_installed()


def test_the_status_line_goes_only_into_the_folder_in_which_the_mod_is_turned_off(world):
    second = world.home / "second"
    world.write(second / "settings.json", {"enabledPlugins": {"ringdeck@skills-dir": False}})
    world.write(world.config, f"claude_dirs = ['{second}']")
    world.ringdeck(*SETUP)
    assert ["statusLine" in settings_of(folder) for folder in (world.claude_dir, second)] == [False, True]
    assert [ModPart(folder).is_installed() for folder in (world.claude_dir, second)] == [True, False]
