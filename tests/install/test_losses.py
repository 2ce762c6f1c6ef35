"""ringdeck deletes or overwrites only what it can tell that it made, and names whatever it leaves."""

import os
import sys

import pytest

from tests.harness.homes import contents_of

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the service is a systemd unit")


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
