import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ringdeck.base.errors import Failure
from ringdeck.sources.claude import folders
from ringdeck.sources.claude.statusline import install as wrapper
from tests.harness.world import RINGDECK

LINE = """read -r payload; echo "it's $HOME: ${#payload}" | cat; exit 3 # mine"""
ORIGINAL = json.dumps({"a": "é", "statusLine": {"type": "command", "command": LINE, "padding": 2}}, indent=8)


@pytest.fixture
def settings(world):
    return world.write(world.claude_dir / "settings.json", ORIGINAL)


def installed_line(settings):
    return json.loads(settings.read_text())["statusLine"]["command"]


def test_install_keeps_all_else_and_uninstall_restores_the_bytes(world, settings):
    real = settings.rename(world.home / "dotfile.json")
    real.chmod(0o640)
    settings.symlink_to(real)
    world.ringdeck("statusline", "install")
    after = json.loads(settings.read_text())
    assert (after["a"], after["statusLine"]["padding"]) == ("é", 2)
    assert str(RINGDECK) in installed_line(settings)
    assert (settings.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    stamp = real.stat().st_ino, real.stat().st_mtime_ns
    assert "Nothing to change" in world.ringdeck("statusline", "install").stdout
    assert stamp == (real.stat().st_ino, real.stat().st_mtime_ns)
    assert (world.claude_dir / "settings.json.ringdeck-backup").read_text() == ORIGINAL
    world.ringdeck("statusline", "uninstall")
    assert (settings.is_symlink(), settings.read_text()) == (True, ORIGINAL)


def test_the_users_line_runs_with_ringdeck_and_after_it_is_deleted(world, settings):
    program = world.home / "my 'tools'" / "ringdeck"
    program.parent.mkdir()
    program.symlink_to(RINGDECK)
    wrapper.install(world.claude_dir, program)
    payload = world.add("api").payload(100_000, 25)

    def outcome(command):
        done = world.call("/bin/sh", "-c", command, input=payload + "\n")
        return done.stdout, done.stderr, done.returncode

    expected = f"it's {world.home}: {len(payload)}\n", "", 3
    assert outcome(installed_line(settings)) == expected
    assert len(os.listdir(world.state / "snapshots")) == 1
    program.unlink()
    assert outcome(installed_line(settings)) == expected


@given(st.text(min_size=1), st.text(st.characters(exclude_characters="\0"), min_size=1))
def test_any_line_comes_back_out(line, folder):
    assert wrapper.unwrapped(wrapper.wrapped(Path("/", folder, "ringdeck"), line)) == line


def test_uninstall_keeps_what_changed_in_between(world, settings):
    wrapper.install(world.claude_dir, RINGDECK)
    world.write(settings, json.loads(settings.read_text()) | {"b": 1})
    wrapper.uninstall(world.claude_dir)
    assert json.loads(settings.read_text()) == json.loads(ORIGINAL) | {"b": 1}


def test_a_moved_ringdeck_is_not_wrapped_twice(world, settings):
    wrapper.install(world.claude_dir, Path("/old/ringdeck"))
    wrapper.install(world.claude_dir, Path("/new/ringdeck"))
    assert installed_line(settings) == wrapper.wrapped(Path("/new/ringdeck"), LINE)


def test_without_settings_it_shows_a_gauge_and_leaves_nothing_behind(world):
    settings, session = world.claude_dir / "settings.json", world.add("api", 138_000)
    world.ringdeck("statusline", "install")
    line = world.call("sh", "-c", installed_line(settings), input=session.payload(138_000, 35)).stdout
    assert line == "Opus 5.6 · 35% · 138k / 400k\n"
    world.ringdeck("statusline", "uninstall")
    assert not settings.exists()


@pytest.mark.parametrize("content", ['{"a": 1,}', "[]", '{"statusLine": "date"}'])
def test_settings_that_it_cannot_parse_are_left_alone(world, settings, content):
    settings.write_text(content)
    assert str(settings) in world.ringdeck("statusline", "install", code=1).stderr
    assert settings.read_text() == content


def test_a_managed_status_line_is_not_fought(world, settings):
    world.write(folders.MANAGED_SETTINGS, ORIGINAL)
    with pytest.raises(Failure, match="managed"):
        wrapper.install(world.claude_dir, RINGDECK)
    assert settings.read_text() == ORIGINAL
