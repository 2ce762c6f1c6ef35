"""A part is declared once, and every command handles it."""

import sys

import pytest

from ringdeck.install.parts.mod import _MANIFEST, ModPart
from tests.harness.homes import contents_of
from tests.harness.parts import write_as_an_older_release

WITH_A_MADE_UP_PART = """
import pathlib, sys
from ringdeck.__main__ import main
from ringdeck.install.part import FilesPart
from ringdeck.install.parts import PARTS

class Bell(FilesPart):
    name = "bell"
    title = "The bell"
    job = "ring when a session needs you"
    gives = "rings."
    lack = "nothing rings"
    mark = b"ding"
    usual_folders = classmethod(lambda cls, machine: [pathlib.Path.home() / "tower"])
    place = "bell"

    def files(self):
        return {self.path / "sound": b"ding dong"}

PARTS.append(Bell)
sys.exit(main())
"""


def test_a_made_up_part_needs_one_class_and_one_line(world):
    def ringdeck(command):
        done = world.call(sys.executable, "-c", WITH_A_MADE_UP_PART, *command.split())
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    before = contents_of(world.home)
    sound = world.home / "tower/bell/sound"
    assert "ring when a session needs you" in ringdeck("--help")
    assert "so nothing rings\n     Run `ringdeck bell install`." in ringdeck("doctor")
    assert "The bell rings." in ringdeck("setup --yes --with bell")
    write_as_an_older_release(sound, b"ding")
    assert f"warn the bell in {sound.parent} is not as" in ringdeck("doctor")
    ringdeck("bell install")
    assert sound.read_text() == "ding dong"
    assert "The bell is removed" in ringdeck("uninstall --yes --purge")
    assert contents_of(world.home) == before


def test_the_commands_that_start_often_do_not_import_the_parts(world):
    said = world.call(sys.executable, "-X", "importtime", "-m", "ringdeck", "--debug", "status").stderr
    assert ("ringdeck.cli.main" in said, "ringdeck.install" in said) == (True, False)


@pytest.mark.parametrize("step", ["install", "uninstall"])
def test_a_script_that_the_user_has_edited_is_set_aside_and_named(world, caplog, step):
    mod = ModPart(world.claude_dir)
    mod.install()
    script = world.write(mod.path / "link.js", "// mine")
    getattr(mod, step)()
    [kept] = mod.leftovers() if step == "uninstall" else mod.path.glob("link.js.*")
    assert (kept.read_text(), str(kept) in caplog.text) == ("// mine", True)
    mod.install()
    assert (script.read_bytes(), kept.read_text()) == (mod.files()[script], "// mine")


def test_a_script_that_another_release_wrote_is_not_taken_for_the_users(world, monkeypatch):
    mod = ModPart(world.claude_dir)
    for version in ("8.0.0", "9.0.0"):
        mod.install()
        monkeypatch.setattr("ringdeck.install.parts.mod._MANIFEST", _MANIFEST | {"version": version})
    mod.uninstall()
    assert not mod.path.exists()
