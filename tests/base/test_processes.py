import ctypes
import errno
import os
import sys
from types import SimpleNamespace
from unittest import mock

import psutil
import pytest

from ringdeck.base.processes import variables_of
from ringdeck.sources.codex.processes import codex_processes
from ringdeck.surfaces.hid.access import DeckApps, elgato_app_runs


@pytest.mark.parametrize("failure", [SystemError, OSError], ids=["macOS", "Windows"])
def test_a_process_whose_name_cannot_be_read_hides_no_other(monkeypatch, failure):
    def name(process):
        if process.pid != os.getpid():
            raise failure
        return own_name

    monkeypatch.setattr(psutil.Process, "name", name)
    own_name = "Codex.exe"
    assert [process.pid for process in codex_processes()] == [os.getpid()]
    own_name = "Stream Deck"
    assert elgato_app_runs()


def test_with_no_file_left_to_open_the_other_apps_are_not_taken_for_absent(monkeypatch):
    monkeypatch.setattr(psutil.Process, "name", mock.Mock(side_effect=OSError(errno.EMFILE, "Too many")))
    apps = DeckApps(on_change=lambda: None)
    apps.look()
    assert not apps.are_absent


@pytest.mark.skipif(sys.platform == "win32", reason="poses macOS's sysctl")
def test_on_macos_the_variables_of_a_process_that_has_set_its_title_are_found(monkeypatch):
    # The count of arguments, the program, the title padded over the old arguments, and the environment.
    told = b"\2\0\0\0/opt/bin/node\0\0\0pi" + bytes(40) + b"TMUX=/tmp/tmux 1/default,7,0\0KEY=secret\0\0"

    def sysctl(name, _, buffer, size, *unused):
        assert list(name) == [1, 49, os.getpid()]  # CTL_KERN, KERN_PROCARGS2
        ctypes.memmove(buffer, told, len(told))
        size._obj.value = len(told)
        return 0

    monkeypatch.setattr(psutil, "MACOS", True)
    monkeypatch.setattr(psutil.Process, "environ", lambda _: {})  # it stops at the first empty string
    monkeypatch.setattr(ctypes, "CDLL", lambda _: SimpleNamespace(sysctl=sysctl))
    assert variables_of(os.getpid(), ["TMUX", "STY"]) == {"TMUX": "/tmp/tmux 1/default,7,0"}
