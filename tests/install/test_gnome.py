"""The GNOME part, with stand-ins for GNOME's commands. tests/system has the real Shell."""

import json

import pytest

from tests.harness.terminals import posix_only

pytestmark = posix_only

ON_GNOME = {"XDG_CURRENT_DESKTOP": "ubuntu:GNOME", "WAYLAND_DISPLAY": "wayland-0"}
_GSETTINGS = """case $1 in
  get) echo a warning >&2; cat "$HOME/$3" ;;
  set) printf '%s\\n' "$4" > "$HOME/$3" ;;
esac"""


@pytest.fixture
def folder(world):
    world.program("gnome-shell", "echo GNOME Shell 49.beta")
    world.program("gsettings", _GSETTINGS)
    world.write(world.home / "enabled-extensions", "['dock@x']\n")
    world.write(world.home / "disabled-extensions", "@as []\n")
    world.write(world.home / "disable-user-extensions", "false\n")
    world.env["XDG_DATA_HOME"] = str(world.home / "data")
    return world.home / "data/gnome-shell/extensions/ringdeck@ringdeck"


def setting(world, key):
    return (world.home / key).read_text().strip()


@pytest.mark.skipif("sys.platform != 'linux'", reason="GNOME's folder follows XDG_DATA_HOME")
def test_it_is_written_for_the_shells_release_turned_on_and_taken_out_again(world, folder):
    def releases():
        return json.loads((folder / "metadata.json").read_text())["shell-version"]

    world.program("gnome-shell", "echo GNOME Shell 43.9")
    assert "Log out and in again" in world.ringdeck("gnome", "install", env=ON_GNOME).stdout
    assert ("43" in releases(), "import " in (folder / "extension.js").read_text()) == (True, False)
    assert setting(world, "enabled-extensions") == "['dock@x', 'ringdeck@ringdeck']"

    world.program("gnome-shell", "echo GNOME Shell 49.beta")
    world.write(world.home / "disabled-extensions", "['ringdeck@ringdeck', 'other@x']\n")
    world.ringdeck("gnome", "install", env=ON_GNOME)
    assert ("49" in releases(), "export default" in (folder / "extension.js").read_text()) == (True, True)
    assert setting(world, "disabled-extensions") == "['other@x']"

    world.ringdeck("uninstall", "--yes")
    assert (setting(world, "enabled-extensions"), (world.home / "data").exists()) == ("['dock@x']", False)


@pytest.mark.parametrize(
    ("env", "answers"),
    [
        (ON_GNOME, ["yes"]),
        ({"XDG_CURRENT_DESKTOP": "GNOME"}, ["no"]),
        (ON_GNOME | {"XDG_CURRENT_DESKTOP": "KDE"}, []),
    ],
)
def test_setup_takes_it_by_default_only_on_gnome_under_wayland(world, folder, env, answers):
    asked = world.ringdeck("setup", "--dry-run", env=env).stdout.split("The GNOME extension")[1:]
    assert [text.split("Install it? ")[1].split()[0].rstrip(":") for text in asked] == answers


def test_it_says_so_while_gnome_runs_no_extension_of_the_users(world, folder):
    world.write(world.home / "disable-user-extensions", "true\n")
    assert (
        "cannot work yet: GNOME's extensions are" in world.ringdeck("gnome", "install", env=ON_GNOME).stderr
    )
