import os

import pytest

from ringdeck.base.watched import CachedFile, ChangeDetector


@pytest.fixture
def one_tick(tmp_path, monkeypatch):
    """A file whose stamp stays the same, as through two writes in one tick of the file system's clock."""
    path = tmp_path / "file"
    path.write_text("1")
    status = path.stat()
    stat = os.stat
    monkeypatch.setattr(
        os, "stat", lambda name, **more: status if os.fsdecode(name) == str(path) else stat(name, **more)
    )
    return path


def test_a_second_write_in_one_tick_is_read(one_tick):
    file = CachedFile(one_tick, int)
    one_tick.write_text("2")
    assert (file.refresh(), file.value) == (True, 2)


def test_a_change_counts_until_a_second_one_in_its_tick_would_have_been_seen(one_tick):
    detector = ChangeDetector()
    detector.watch([one_tick])
    assert [detector.has_changed(now) for now in (0, 0.5, 5, 6)] == [True, True, True, False]


def test_an_old_file_is_parsed_once_and_a_broken_one_is_told_from_an_absent_one(tmp_path):
    path = tmp_path / "file"
    path.write_text("1")
    os.utime(path, (1, 1))
    parsed = []
    file = CachedFile(path, lambda content: parsed.append(content) or int(content))
    assert (file.refresh(), file.value, len(parsed)) == (False, 1, 1)
    path.write_text("one")
    assert (file.refresh(), file.value, bool(file.error)) == (True, None, True)
    path.unlink()
    assert (file.refresh(), file.value, file.error) == (True, None, None)
