import errno
import os
from unittest import mock

import psutil
import pytest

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
    apps = DeckApps()
    apps.look()
    assert not apps.are_absent
