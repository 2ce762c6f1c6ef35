"""The editor part, with stand-ins for the editors' commands. tests/system has the real code-server."""

import json
import zipfile

import pytest

from ringdeck.base.errors import UserError
from ringdeck.install.part import Machine, PartState
from ringdeck.install.parts import editor
from ringdeck.install.parts.editor import EditorPart
from tests.harness.editors import new_socket
from tests.harness.parts import findings_of
from tests.harness.terminals import posix_only

pytestmark = posix_only


@pytest.fixture(autouse=True)
def _no_real_apps(world, monkeypatch):
    monkeypatch.setattr(editor, "APPLICATIONS", world.home)


def fake_editor(world, name):
    """Returns a function that lists the calls that were to change it."""
    answers = f"""case $1 in
      --install-extension) echo ringdeck.ringdeck > "$HOME/in-{name}" ;;
      --uninstall-extension) : > "$HOME/in-{name}" ;;
      *) cat "$HOME/in-{name}" ;;
    esac"""
    world.write(world.home / f"in-{name}", "")
    calls = world.recorder(name, then=answers)
    return lambda: [call for call in calls() if call[0] != "--list-extensions"]


def test_each_editor_installs_it_once_and_uninstalls_it_and_nothing_is_left(world):
    changes = {name: fake_editor(world, name) for name in ("code", "devin-desktop")}
    for part in EditorPart.everywhere(Machine()):
        assert (part.install(), part.install(), part.status().state) == (True, False, PartState.CURRENT)
        with zipfile.ZipFile(part.path) as package:
            assert (
                f"extension/{json.loads(package.read('extension/package.json'))['main']}"
                in package.namelist()
            )
    new_socket().close()
    world.ringdeck("uninstall", "--yes")
    for name, calls in changes.items():
        package = str(world.state / "editors" / name / "ringdeck.vsix")
        assert calls() == [
            ["--install-extension", package, "--force"],
            ["--uninstall-extension", "ringdeck.ringdeck"],
        ]
    assert (world.state.exists(), editor.socket_folder().exists()) == (False, False)


def test_doctor_starts_no_editor_that_it_never_went_into_and_notices_a_removal_there(world):
    calls = world.recorder("codium")
    fake_editor(world, "code")
    EditorPart.everywhere(Machine())[0].install()
    world.write(world.home / "in-code", "")
    [removed, never] = findings_of(EditorPart)
    assert (removed.level, "is not among the extensions of `code`" in removed.text) == ("warn", True)
    assert (never.level, calls()) == ("ok", [])


def test_a_command_that_fails_holds_up_neither_the_others_nor_an_uninstall(world):
    world.program("cursor", "echo No Cursor IDE installation found; exit 1")
    changes = fake_editor(world, "windsurf")
    assert "No Cursor IDE installation found" in world.ringdeck("editor", "install", code=1).stderr
    world.ringdeck("editor", "uninstall")
    assert len(changes()) == 2


def test_an_update_that_fails_is_still_due_and_an_uninstall_still_finds_the_old_one(world, monkeypatch):
    fake_editor(world, "code")
    [part] = EditorPart.everywhere(Machine())
    part.install()
    monkeypatch.setitem(editor._MANIFEST, "version", "99.0.0")
    world.program("code", "exit 1")
    with pytest.raises(UserError):
        part.install()
    assert part.status().state is PartState.OUTDATED
    changes = fake_editor(world, "code")
    world.write(world.home / "in-code", "ringdeck.ringdeck")
    part.uninstall()
    assert changes()[-1] == ["--uninstall-extension", "ringdeck.ringdeck"]


def test_an_uninstall_that_cannot_find_the_editor_says_that_the_extension_stays(world):
    fake_editor(world, "code")
    world.ringdeck("editor", "install")
    (world.bin / "code").unlink()
    assert "`code` is not on PATH" in world.ringdeck("uninstall", "--yes").stderr


def test_an_editor_that_is_not_on_path_is_found_in_its_macos_app(world):
    changes = fake_editor(world, "cursor")
    in_app = world.home / "Cursor.app/Contents/Resources/app/bin"
    in_app.mkdir(parents=True)
    (world.bin / "cursor").rename(in_app / "cursor")
    [part] = EditorPart.everywhere(Machine())
    assert (part.install(), len(changes())) == (True, 1)
