"""What `doctor` says of the decks."""

import psutil

from ringdeck.cli.checks.decks import check_decks
from ringdeck.install.part import Machine
from ringdeck.surfaces.hid.access import lock_deck
from ringdeck.surfaces.hid.transport import plugged_decks
from tests.harness.values import config


def lines(toml=""):
    return [f"{finding.level} {finding.text}" for finding in check_decks(Machine(config=config(toml)))]


def test_each_deck_gets_a_line(world):
    assert lines() == lines('deck = "all"') == ["warn no Stream Deck is plugged in"]
    world.plug("mini", "FREE")
    world.plug("mk2", "HELD")
    world.plug("xl", "OTHER")
    world.write(world.usb / "009a-LOCKED.sock", "")
    with lock_deck(next(deck for deck in plugged_decks() if deck.serial == "HELD")):
        assert lines('deck = ["held", "FREE", "ABSENT", "LOCKED"]') == [
            "warn no Stream Deck with the serial ABSENT is plugged in",
            "ok Stream Deck XL OTHER is plugged in, and left alone",
            f"ok Stream Deck MK.2 HELD is in use by another `ringdeck run` (pid {psutil.Process().pid})",
            "warn Stream Deck Mini FREE can be opened, but no ringdeck draws on it",
            "FAIL cannot open Stream Deck Neo LOCKED: Permission denied",
        ]


def test_a_button_beyond_the_decks_is_named(world):
    world.plug("mini", "A")
    world.plug("neo", "B")
    rules = '\n[[key]]\nposition = 14\n[[key]]\nposition = 15\n[[key]]\nname = "a"\nposition = 16'
    assert lines('deck = "all"' + rules)[2:] == ["warn the button at position 15 has no key: there are 14"]
    assert lines(rules)[2] == "warn the button at position 14 has no key: there are 6"


def test_beside_elgatos_app_the_plugin_is_the_fix_and_the_fix_works(world, monkeypatch):
    world.plug()
    with monkeypatch.context() as patch:
        patch.setattr(psutil.Process, "name", lambda process: "Stream Deck")
        (before,) = check_decks(Machine())
        world.ringdeck("plugin", "install", "--into", str(world.home))
        (after,) = check_decks(Machine())
    assert (before.level, after.level) == ("FAIL", "ok")
    assert "ringdeck plugin install" in before.fix
