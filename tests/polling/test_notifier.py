import queue
import shutil
import sys
import time

import pytest
from watchdog.observers.api import BaseObserver

from ringdeck.polling import notifier
from tests.harness import system
from tests.harness.world import until


@pytest.fixture(params=["inotify", "watchdog"] if sys.platform == "linux" else ["watchdog"])
def watched(request, world, monkeypatch):
    """A watched folder, and a function that writes a file there and says whether that was heard."""
    if request.param == "watchdog":
        monkeypatch.setattr(notifier, "_InotifyWatches", notifier._WatchdogWatches)
    folder = world.home / "sessions"
    folder.mkdir()
    heard = []
    watcher = notifier.Notifier(world.home / "projects", lambda *names: heard.append(names))
    watcher.watch(frozenset([folder]))
    until(lambda: watcher.is_working)
    yield folder, lambda name: world.write(folder / name, "x") and (name, "sessions") in heard
    watcher.close()


@pytest.mark.skipif(system.WINE, reason="Wine never tells a watcher that its folder is being deleted")
@pytest.mark.parametrize("pause", [0, 0.001, 0.1])
def test_a_folder_that_is_deleted_and_made_again_is_watched(watched, pause):
    folder, is_heard = watched
    assert until(lambda: is_heard("before"))
    system.patiently(lambda: shutil.rmtree(folder))
    time.sleep(pause)
    system.patiently(folder.mkdir)
    assert until(lambda: is_heard("after"), 10)


def test_a_watch_that_is_slow_to_start_leads_to_polling_and_is_no_crash(world, monkeypatch, caplog):
    def time_out(*_, **__):
        raise queue.Empty  # as watchdog does on Windows

    monkeypatch.setattr(notifier, "_InotifyWatches", notifier._WatchdogWatches)
    monkeypatch.setattr(BaseObserver, "schedule", time_out)
    heard = []
    watcher = notifier.Notifier(world.home / "projects", lambda *names: heard.append(names))
    watcher.watch(frozenset([world.bin]))
    until(lambda: heard or caplog.records)
    watcher.close()
    assert (heard[:1], caplog.records, watcher.is_working) == ([()], [], False)
