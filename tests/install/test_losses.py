"""ringdeck deletes or overwrites only what it can tell that it made, and names whatever it leaves."""

import contextlib
import json
import os
import shutil
import subprocess
import sys

import pytest

from ringdeck.install.apps import known_apps
from ringdeck.install.parts.extensions import OpenCodePart
from ringdeck.install.parts.statusline import StatusLinePart
from tests.harness.homes import contents_of
from tests.harness.plugin_app import install_plugin
from tests.harness.scripts import Commander
from tests.harness.world import until

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs a systemd unit, or file modes")


@pytest.fixture
def unit(world):
    world.program("systemctl", "")
    return world.home / "config/systemd/user/ringdeck.service"


@pytest.mark.parametrize("named", ["dotfiles", "dotfiles/pyproject.toml", "dotfiles/notes"])
def test_a_purge_refuses_what_is_no_config_of_ringdecks(world, named):
    world.write(world.home / "dotfiles/pyproject.toml", "[project]")
    world.write(world.home / "dotfiles/notes", "buy milk")
    world.ringdeck("statusline", "install")
    before = contents_of(world.home)
    said = world.ringdeck("uninstall", "--yes", "--purge", "--config", named, code=2).stderr
    assert (str(world.home / named) in said, contents_of(world.home)) == (True, before)


@on_linux
@pytest.mark.parametrize("is_linked", [False, True])
def test_an_edited_service_is_kept_by_setup_and_set_aside_by_uninstall(world, unit, is_linked):
    world.ringdeck("setup", "--yes")
    edited = unit.read_text().replace('"run"', '"run" --deck %H\nEnvironmentFile=%h/.env')
    if is_linked:
        unit.unlink()
        unit.symlink_to(world.home / "dotfile")
    unit.write_text(edited)
    assert str(unit) in world.ringdeck("setup", "--yes").stderr
    assert unit.read_text() == edited
    said = world.ringdeck("uninstall", "--yes").stderr
    [kept] = unit.parent.iterdir()
    assert (kept != unit, kept.read_text(), str(kept) in said) == (True, edited, True)


@on_linux
def test_an_edited_service_that_runs_another_ringdeck_is_set_aside_each_time(world, unit):
    edits = [f"[Service]\nExecStart=/old/ringdeck run\nNice={nice}\n" for nice in (1, 2)]
    for edited in edits:
        world.write(unit, edited)
        assert f"{unit}.ringdeck-kept" in world.ringdeck("service", "install").stderr
        assert "/old/" not in unit.read_text()
    assert sorted(file.read_text() for file in unit.parent.glob("*kept*")) == edits


@on_linux
def test_a_service_that_is_masked_is_neither_written_through_nor_unmasked(world, unit):
    device = world.home / "null"
    os.mkfifo(device)
    unit.parent.mkdir(parents=True)
    unit.symlink_to(device)
    assert str(unit) in world.ringdeck("service", "install", code=1).stderr
    world.ringdeck("uninstall", "--yes")
    assert (device.is_fifo(), unit.is_symlink()) == (True, True)


@pytest.mark.parametrize("damaged", ["", "{}", '{"model": ', '{"theme": "dark"}', None])
def test_a_backup_that_is_the_only_good_copy_stays_and_is_named(world, damaged):
    settings = world.write(world.claude_dir / "settings.json", '{"model": "opus"}')
    world.ringdeck("statusline", "install")
    settings.unlink()
    if damaged is not None:
        world.write(settings, damaged)
    said = world.ringdeck("uninstall", "--yes").stdout.partition("Left:")[2]
    [backup] = world.claude_dir.glob("settings.json.*")
    assert (backup.read_text(), str(backup) in said) == ('{"model": "opus"}', True)


def test_a_second_install_does_not_write_over_the_only_good_copy(world):
    settings = world.write(world.claude_dir / "settings.json", '{"model": "opus"}')
    StatusLinePart(world.claude_dir).install()
    settings.write_text("{}")
    StatusLinePart(world.claude_dir).install()
    said = world.ringdeck("uninstall", "--yes").stdout
    [kept] = world.claude_dir.glob("settings.json.*")
    assert (kept.read_text(), str(kept) in said, settings.read_text()) == ('{"model": "opus"}', True, "{}")


@pytest.mark.parametrize("record", ["[", '["/a\\u0000b"]', "unmounted"])
def test_what_an_uninstall_cannot_check_is_a_failure_and_stays_on_record(world, record):
    second = world.home / "second"
    world.ringdeck("statusline", "install", env={"CLAUDE_CONFIG_DIR": str(second)})
    file = world.state / "claude-folders.json"
    whole = file.read_bytes()
    if record == "unmounted":
        second.rename(world.home / "away")
    else:
        file.write_text(record)
        StatusLinePart(world.claude_dir).install()
    assert str(file) in world.ringdeck("uninstall", "--yes", code=1).stderr
    assert file.read_bytes() in (whole, record.encode())


def test_a_parts_own_command_finds_it_where_another_shell_put_it(world):
    second = world.home / "second"
    world.ringdeck("statusline", "install", env={"CLAUDE_CONFIG_DIR": str(second)})
    assert f"installed in {second}" in world.ringdeck("doctor", "--all").stdout
    world.ringdeck("statusline", "uninstall")
    assert list(second.iterdir()) == []


@on_linux
def test_systemd_tells_where_another_shell_put_the_service(world, unit):
    world.ringdeck("service", "install")
    calls = world.recorder("systemctl", then=f'[ "$2" != show ] || echo {unit}')
    state = world.state.parent
    del world.env["XDG_CONFIG_HOME"], world.env["XDG_STATE_HOME"]
    done = world.ringdeck("uninstall", "--yes")
    assert (unit.exists(), calls()[-1][1]) == (False, "disable")
    assert f"on its list in {world.home}/.local/state/ringdeck" in done.stdout
    assert f"XDG_STATE_HOME={state}" in done.stderr


@on_linux
@pytest.mark.parametrize("choice", ["setup --yes --without service", "service uninstall"])
def test_a_part_that_was_turned_down_stays_out_until_it_is_asked_for(world, unit, choice):
    if "uninstall" in choice:
        world.ringdeck("service", "install")
    world.ringdeck(*choice.split())
    assert ("--with service" in world.ringdeck("setup", "--yes").stdout, unit.exists()) == (True, False)
    world.ringdeck("setup", "--yes", "--with", "service")
    assert unit.exists()


@pytest.mark.parametrize(
    "odd", [{"hooks": None}, {"hooks": {"PermissionRequest": 1}}, {"statusLine": "date"}]
)
def test_an_odd_setting_is_no_part_that_cannot_be_removed(world, odd):
    settings = world.write(world.claude_dir / "settings.json", odd | {"note": "ringdeck"})
    before = settings.read_bytes()
    world.ringdeck("uninstall", "--yes")
    assert settings.read_bytes() == before


def test_an_entry_in_a_comment_is_not_installed_and_none_is_listed_twice(world, monkeypatch):
    tui = world.write(world.home / "config/opencode/tui.json", '{"plugin": [/* "./ringdeck.js" */]}')
    part = OpenCodePart(tui.parent)
    assert not part.is_installed()
    tui.write_text('{"$schema": "https://opencode.ai", "plugin": ["./ringdeck.js"]}')
    assert part.is_installed()
    monkeypatch.setattr(part, "_listed_in", lambda: None)  # as if another setup listed it a moment later
    part.install()
    assert json.loads(tui.read_text())["plugin"] == ["./ringdeck.js"]


@on_linux
def test_the_service_saves_a_relative_folder_by_its_full_path(world, unit):
    world.ringdeck("service", "install", env={"CLAUDE_CONFIG_DIR": "second"})
    assert f'"CLAUDE_CONFIG_DIR={world.home}/second"' in unit.read_text()


def test_numbers_and_fields_of_the_users_survive_an_install_and_an_uninstall(world):
    settings = world.write(
        world.claude_dir / "settings.json", '{"far": 1e400, "fine": 0.10000000000000000001}'
    )
    part = StatusLinePart(world.claude_dir)
    part.install()
    settings.write_bytes(settings.read_bytes().replace(b'"type"', b'"padding": 2, "type"'))
    part.uninstall()
    assert json.loads(settings.read_text(), parse_float=str) == {
        "far": "1e400",
        "fine": "0.10000000000000000001",
        "statusLine": {"padding": 2, "type": "command", "command": ""},
    }


@on_linux
def test_a_backup_is_private_and_goes_with_the_part(world):
    real = world.write(world.home / "private/settings.json", {"env": {"TOKEN": "xyzzy"}})
    (world.claude_dir / "settings.json").symlink_to(real)
    part = StatusLinePart(world.claude_dir)
    part.install()
    assert [backup.stat().st_mode & 0o777 for backup in part.leftovers()] == [0o600]
    world.write(real, {"statusLine": json.loads(real.read_text())["statusLine"]})
    part.uninstall()
    assert "xyzzy" not in str(contents_of(world.home))


def test_settings_that_are_read_only_are_refused(world):
    settings = world.write(world.claude_dir / "settings.json", "{}")
    settings.chmod(0o444)
    assert "read-only" in world.ringdeck("statusline", "install", code=1).stderr
    assert (settings.read_text(), list(world.claude_dir.glob("settings.json.*"))) == ("{}", [])


def test_a_file_of_the_users_in_the_plugins_folder_stays_and_is_named(world):
    folder = install_plugin(world)
    notes = world.write(folder / "icons/notes.old", "mine")
    assert f"Left {folder}" in world.ringdeck("plugin", "uninstall").stdout
    assert [file for file in folder.rglob("*") if file.is_file()] == [notes]


@on_linux
def test_an_uninstall_whose_reader_has_gone_goes_on_and_reports_no_failure(world, unit):
    before = contents_of(world.home)
    world.ringdeck("setup", "--yes")
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"capture_output": False, "stdout": writer, "stderr": subprocess.PIPE}
    done = world.ringdeck("uninstall", "--yes", "--purge", **streams)
    os.close(writer)
    assert (done.stderr, contents_of(world.home)) == ("", before)


@on_linux
def test_an_uninstall_names_a_ringdeck_that_still_listens(world):
    with contextlib.closing(Commander(can_answer=False)):
        until(lambda: list(world.home.glob(".local/state/ringdeck/*/socket")))
        assert "A ringdeck that still runs" in world.ringdeck("uninstall", "--yes").stdout


@on_linux
def test_sudo_is_not_offered_for_a_deck_that_can_be_opened(world):
    assert "sudo" in world.ringdeck("setup", "--dry-run").stdout
    world.plug()
    assert "sudo" not in world.ringdeck("setup", "--dry-run").stdout


def test_an_agent_or_an_app_that_was_deleted_since_does_not_hold_up_an_uninstall(world):
    folders = [world.home / ".pi/agent", next(iter(known_apps())).parent, world.claude_dir]
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    world.ringdeck("setup", "--yes")
    world.remove_program("claude")
    for folder in folders:
        shutil.rmtree(folder)
    world.ringdeck("uninstall", "--yes")
