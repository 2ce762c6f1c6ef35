import json
import threading

import pytest

from ringdeck.seen import watcher
from ringdeck.seen.file import Seen, load_seen, save_seen, seen_path
from ringdeck.seen.marks import Mark
from tests.harness.values import session
from tests.harness.world import until

# As release 0.3 wrote it.
STORED = {
    "marks": {
        "id.7@": {
            "seen_at": 5.0,
            "seen_calls": [4.0],
            "undated_seen_at": {"full": 3.0},
            "undated_ended_at": {"full": 2.0},
            "noticed_turn": 1.0,
        }
    },
    "presses": [5.0],
    "format": 1,
}


def test_a_save_keeps_what_another_ringdeck_has_saved_under_the_same_names(world):
    world.write(seen_path(), STORED)
    save_seen(Seen({"other": Mark(seen_at=6.0)}, (6.0,)))
    marks = STORED["marks"] | {"other": {"seen_at": 6.0}}
    assert json.loads(seen_path().read_text()) == {"format": 1, "marks": marks, "presses": [5.0, 6.0]}


@pytest.fixture
def seen():
    seen = watcher.SeenWatcher(wake=lambda: None)
    yield seen
    seen.close()


def test_a_press_that_is_being_saved_at_the_exit_is_waited_for(seen, monkeypatch):
    is_saving = threading.Event()

    def save_once_it_is_told_to_stop(value):
        is_saving.set()
        until(lambda: seen._worker.is_stopped)
        save_seen(value)

    monkeypatch.setattr(watcher, "save_seen", save_once_it_is_told_to_stop)
    monkeypatch.setattr(watcher, "_LONGEST_WAIT", 60)
    seen.note_press(session(1))
    until(is_saving.is_set)
    seen.close()
    assert len(load_seen().presses) == 1


def test_a_save_that_has_failed_is_tried_again(seen, monkeypatch, caplog):
    monkeypatch.setattr(watcher, "_LOOK_EVERY", 0.05)
    seen_path().mkdir(parents=True)
    seen.note_press(session(1))
    seen.wait_until_current()
    until(lambda: "Cannot write" in caplog.text)
    seen_path().rmdir()
    until(lambda: load_seen().presses)
