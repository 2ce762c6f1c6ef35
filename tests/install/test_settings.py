import itertools
import json
import os
import sys
import time

import pytest

from ringdeck.install import settings as writer
from ringdeck.install.settings import SettingsError, edit_settings

ORIGINAL = b'\xef\xbb\xbf{"a":\t"\xc3\xa9",\r\n "hooks": {"Stop": []}}'
PARTS = {"statusLine": "/b/ringdeck statusline", "hooks": {"PermissionRequest": ["/b/ringdeck answer hook"]}}


@pytest.fixture
def file(world):
    return world.claude_dir / "settings.json"


def install(file, part="statusLine"):
    return edit_settings(file, lambda settings: settings.update({part: PARTS[part]}))


def uninstall(file, part="statusLine"):
    return edit_settings(file, lambda settings: settings.pop(part, None), undoing=True)


@pytest.mark.parametrize("original", [ORIGINAL, None])
@pytest.mark.parametrize("going_in", list(itertools.permutations(PARTS)))
@pytest.mark.parametrize("coming_out", list(itertools.permutations(PARTS)))
def test_both_parts_come_out_in_either_order_and_leave_the_bytes(file, original, going_in, coming_out):
    if original:
        file.write_bytes(original)
    for part in going_in:
        install(file, part)
    assert PARTS.items() <= json.loads(file.read_bytes()).items()
    for part in coming_out:
        uninstall(file, part)
    assert (file.read_bytes() if file.exists() else None) == original


def test_a_layout_that_an_earlier_release_saved_between_two_installs_comes_back(file):
    install(file)
    between = json.dumps(json.loads(file.read_bytes()) | {"b": 1}, indent=7)
    file.write_text(between)
    file.with_name("settings.json.ringdeck-backup-2").write_text(between)
    install(file, "hooks")
    uninstall(file, "hooks")
    assert file.read_text() == between


def test_a_backup_does_not_undo_a_change_from_1_to_true(file):
    file.write_text('{"a": 1}')
    install(file)
    file.write_text(file.read_text().replace('"a": 1', '"a": true'))
    uninstall(file)
    assert json.loads(file.read_text())["a"] is True


@pytest.mark.parametrize("undoing", [False, True])
def test_a_save_at_the_last_moment_is_kept(file, monkeypatch, undoing):
    file.write_text('{"n": 0}')
    write = writer.write_atomically

    def write_while_another_saves(*arguments):
        write(*arguments)
        if file.read_text() == '{"n": 0}':
            file.write_text('{"n": 1}')

    monkeypatch.setattr(writer, "write_atomically", write_while_another_saves)
    edit_settings(file, lambda settings: settings.update(mine=True), undoing=undoing)
    assert json.loads(file.read_text()) == {"n": 1, "mine": True}


def test_a_file_that_never_rests_is_left_alone(file, monkeypatch):
    monkeypatch.setattr(writer, "_EDIT_TIMEOUT", 0)

    def change(settings):
        settings["mine"] = True
        file.write_text('{"theirs": 1}')

    with pytest.raises(SettingsError, match="keeps saving"):
        edit_settings(file, change)
    assert file.read_text() == '{"theirs": 1}'
    assert not [name for name in os.listdir(file.parent) if name.startswith(".")]


def test_an_empty_file_gets_half_a_second_to_fill(file, monkeypatch):
    file.touch()
    waits = []

    def sleep(seconds):
        waits.append(seconds)
        if sum(waits) >= 0.5 and not file.read_bytes():
            file.write_bytes(ORIGINAL)

    monkeypatch.setattr(time, "sleep", sleep)
    install(file)
    assert json.loads(file.read_bytes())["a"] == "é"
    assert file.with_name("settings.json.ringdeck-backup").read_bytes() == ORIGINAL


@pytest.mark.parametrize("undoing", [False, True])
def test_a_second_hard_link_is_not_cut(file, undoing):
    file.write_bytes(ORIGINAL)
    os.link(file, file.with_name("dotfile"))
    with pytest.raises(SettingsError, match="hard link"):
        edit_settings(file, lambda settings: settings.update(mine=True), undoing=undoing)
    assert (file.read_bytes(), file.stat().st_nlink) == (ORIGINAL, 2)
    assert not list(file.parent.glob("*backup*"))


as_root = pytest.mark.skipif(
    sys.platform == "win32" or os.geteuid() != 0, reason="only root gives files away"
)


@as_root
@pytest.mark.parametrize("exists", [True, False])
def test_root_does_not_take_over_a_users_settings(file, exists):
    if exists:
        file.write_bytes(ORIGINAL)
    os.chown(file if exists else file.parent, 1234, 1234)
    before = sorted(file.parent.iterdir())
    with pytest.raises(SettingsError, match="belongs to another user"):
        install(file)
    assert sorted(file.parent.iterdir()) == before


@as_root
def test_the_files_group_is_kept(file):
    file.write_bytes(ORIGINAL)
    os.chown(file, -1, 1234)
    install(file)
    assert file.stat().st_gid == 1234
