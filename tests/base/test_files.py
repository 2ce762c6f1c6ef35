import errno
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ringdeck.base import files
from ringdeck.base.errors import OutOfFiles
from ringdeck.base.files import MB, read_small, write_atomically
from ringdeck.base.processes import process_identity
from ringdeck.base.watched import CachedFile


def test_a_file_past_the_limit_is_refused_and_the_limit_is_named(world):
    path = world.write(world.home / "big", b"x" * (MB + 1))
    with pytest.raises(OSError, match="limit of 1 MB"):
        read_small(path)
    assert len(read_small(path, limit=2 * MB)) == MB + 1


def test_threads_that_write_one_file_do_not_share_a_draft(world, monkeypatch):
    both_have_written = threading.Barrier(2, timeout=30)
    replace = files.despite_readers

    def replace_together(change):
        both_have_written.wait()
        replace(change)

    monkeypatch.setattr(files, "despite_readers", replace_together)
    path = world.home / "folder/file"
    with ThreadPoolExecutor() as threads:
        list(threads.map(write_atomically, [path, path], [b"first", b"second"]))
    assert path.read_bytes() in (b"first", b"second")
    assert os.listdir(path.parent) == ["file"]


def test_a_write_that_fails_leaves_no_draft(world):
    world.write(world.home / "folder/taken/inside", "")
    with pytest.raises((IsADirectoryError, PermissionError)):
        write_atomically(world.home / "folder/taken", b"new")
    assert os.listdir(world.home / "folder") == ["taken"]


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows refuses to replace an open file")
def test_a_write_waits_for_a_reader(world, monkeypatch):
    path = world.write(world.home / "file", "old")
    with path.open("rb") as reader:
        monkeypatch.setattr(files.time, "sleep", lambda _: reader.close())
        write_atomically(path, b"new")
    assert path.read_bytes() == b"new"


@pytest.mark.skipif(sys.platform != "linux", reason="only there does a process's identity take a descriptor")
def test_a_lack_of_descriptors_is_not_taken_for_a_broken_file_or_a_dead_process(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    (tmp_path / "file").write_text("1")
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)
        with pytest.raises(OutOfFiles):
            CachedFile(tmp_path / "file", int)
        with pytest.raises(OutOfFiles):
            process_identity(os.getpid())
