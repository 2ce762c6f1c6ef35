"""What holds for every file in the state folder."""

import json
import stat

import pytest

from ringdeck.base.errors import UserError
from ringdeck.gauge.models import Row
from ringdeck.seen.file import Seen, load_seen, save_seen
from ringdeck.state.calibrated import calibrated_table, save_calibrated_row
from ringdeck.state.snapshots import save_snapshot, snapshot_path
from ringdeck.state.usage import UsageSample, load_usage, save_usage, usage_key
from ringdeck.surfaces.plugin.app import note_connection
from tests.harness.terminals import posix_only
from tests.harness.world import until

LATER = b'{"format": 2, "presses": [5], "folders": {"/a": {}}, "saved_at": 1}'
SAMPLES = {"five_hour": UsageSample(23, 9_000_000_000, 5.0)}
SAVES = {
    "seen.json": lambda world: save_seen(Seen(presses=(6.0,))),
    "usage.json": lambda world: save_usage(world.claude_dir, "7", SAMPLES, 6.0),
    "snapshots/id.json": lambda _: save_snapshot(snapshot_path("id", None), {"tokens": 5}, 6.0),
    "plugin-connection.json": lambda _: note_connection(to_elgato=True),
}


@pytest.mark.parametrize("name", SAVES)
def test_a_file_of_a_later_format_is_neither_read_nor_replaced_and_a_damaged_one_is_replaced(world, name):
    file = world.write(world.state / name, LATER)
    SAVES[name](world)
    assert (file.read_bytes(), load_seen(), load_usage()) == (LATER, Seen(), {})
    file.write_bytes(LATER[:-1])
    SAVES[name](world)
    assert json.loads(file.read_bytes())["format"] == 1


def test_measured_models_of_a_later_format_are_kept_too(world):
    file = world.write(world.state / "calibrated.json", b'{"format": 2, "verified_on": "3", "models": []}')
    with pytest.raises(UserError, match="Move it away"):
        save_calibrated_row(Row(id="claude-next", window=200_000, auto_window=None, compacts=True))
    assert json.loads(file.read_bytes())["format"] == 2


def test_measured_models_are_written_and_read_under_the_names_that_earlier_releases_gave_them(world):
    row = {"id": "claude-next", "window": 2_000_000, "auto_window": "whole", "compacts": True}
    row |= {"has_1m": True, "assumed": True, "verified_on": "2.1.358"}
    stored = {"format": 1, "verified_on": "2.1.358", "models": [row]}
    save_calibrated_row(Row(*row.values()))
    assert json.loads((world.state / "calibrated.json").read_text()) == stored
    world.write(world.state / "calibrated.json", stored | {"aliases": {"next": "claude-next"}})
    assert calibrated_table().value.row_for("next") == Row(*row.values())


def test_usage_is_written_in_the_order_in_which_earlier_releases_wrote_it(world):
    SAVES["usage.json"](world)
    folders = {usage_key(world.claude_dir): {"five_hour": [{"7": [23, 9_000_000_000, 5.0]}]}}
    assert json.loads((world.state / "usage.json").read_text()) == {"format": 1, "folders": folders}


@posix_only
def test_the_folder_and_its_files_are_the_users_alone_though_an_earlier_release_made_it(world):
    world.write(world.state / "run.log", "").chmod(0o644)
    world.state.chmod(0o755)
    world.add("api", 100_000).tell_status_line(100_000, 25)
    world.start("run")
    until((world.state / "preview.png").exists)
    deck = world.plug()
    until(lambda: deck.keys and list(world.state.glob("deck-*.pid")))
    save_seen(Seen())
    files = [path for path in world.state.rglob("[!.]*") if path.is_file()]
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (world.state, *files)}
    assert {name for name, mode in modes.items() if mode & 0o077} == set()
