"""The check that the decks can be opened, have a key for every button, and lock with the screen."""

from collections.abc import Iterator, Sequence

from StreamDeck.Transport.Transport import TransportError

from ringdeck.base.deadline import CallTimeout
from ringdeck.base.errors import UserError
from ringdeck.cli.checks import Finding
from ringdeck.config.values import Config
from ringdeck.install.part import Machine
from ringdeck.install.parts.plugin import installed_plugins
from ringdeck.sources.lock.source import DETECTORS, ask_afresh
from ringdeck.surfaces.hid.access import DeckTaken, elgato_app_runs, fix_for_refused_deck, lock_deck
from ringdeck.surfaces.hid.manager import DeckSelection
from ringdeck.surfaces.hid.transport import HidDevice, PluggedDeck, plugged_decks

_CONTROLS = 3  # a view's, on the last keys of a deck with at least twice as many


def check_decks(machine: Machine) -> Iterator[Finding]:
    config = machine.config
    selection = DeckSelection(config.decks)
    plugged = plugged_decks()
    wanted = selection.in_order(plugged)
    yield from _check_plugged_in(selection, plugged)
    for deck in plugged:
        if deck not in wanted:
            yield Finding("ok", f"{deck} is plugged in, and left alone")
    if wanted and elgato_app_runs():
        yield from map(_check_beside_elgato, wanted)
    elif wanted:
        yield from map(_check_can_open, wanted)
        if not selection.missing_from(plugged):
            used = wanted[:1] if selection.is_for_any_one else wanted
            yield from _check_buttons_have_keys(config, used)
            if "answer" in machine.present:
                yield from _check_keys_under_controls(config, used)


def _check_plugged_in(selection: DeckSelection, plugged: Sequence[PluggedDeck]) -> Iterator[Finding]:
    meanwhile = "`ringdeck run` keeps a PNG until one is."
    if selection.in_order(plugged):
        meanwhile = "`ringdeck run` uses the others until it is."
    missing = selection.missing_from(plugged)
    for serial in missing:
        yield Finding("warn", f"no Stream Deck with the serial {serial} is plugged in", meanwhile)
    if not plugged and not missing and not installed_plugins():
        yield Finding("warn", "no Stream Deck is plugged in", meanwhile)


def _check_beside_elgato(deck: PluggedDeck) -> Finding:
    if installed_plugins():
        return Finding("ok", f"{deck} is Elgato's, and ringdeck's keys come through the plugin")
    return Finding(
        "FAIL",
        f"{deck} is Elgato's for now",
        "Elgato's Stream Deck app is running. To keep it, run `ringdeck plugin install`. "
        "For `ringdeck run`, quit it.",
    )


def _check_can_open(deck: PluggedDeck) -> Finding:
    try:
        with lock_deck(deck):
            transport = HidDevice(deck)
            transport.open()
            transport.close()
    except DeckTaken as taken:
        return Finding("ok", f"{deck} is in use by {taken.problem.cause}")
    except TransportError as error:
        return Finding("FAIL", f"cannot open {deck}: {error}", fix_for_refused_deck())
    if installed_plugins():
        return Finding("ok", f"{deck} can be opened")
    fix = "Run `ringdeck setup`, which starts the service, or `ringdeck run`."
    return Finding("warn", f"{deck} can be opened, but no ringdeck draws on it", fix)


def _check_buttons_have_keys(config: Config, decks: Sequence[PluggedDeck]) -> Iterator[Finding]:
    key_count = sum(deck.model.key_count for deck in decks)
    for rule in config.rules:
        position = rule.settings.position
        if rule.is_button and position and position > key_count:
            yield Finding(
                "warn",
                f"the button at position {position} has no key: there are {key_count}",
                f"Give it a position from 1 to {key_count}.",
            )


def check_lock() -> Iterator[Finding]:
    known_by = []
    for name in DETECTORS:
        try:
            if ask_afresh(name) is not None:
                known_by.append(name)
        except CallTimeout:
            fix = "Until it does, the deck neither answers nor acts. Log out and in again."
            yield Finding("warn", f"{name} does not say whether the screen is locked", fix)
        except UserError:
            continue  # this desktop does not have it
    if known_by:
        yield Finding("ok", f"the deck locks when {' or '.join(known_by)} tells of a lock, and only then")
    else:
        yield Finding("ok", "nothing here tells whether the screen is locked, so the deck never is")


def _check_keys_under_controls(config: Config, decks: Sequence[PluggedDeck]) -> Iterator[Finding]:
    """Warn of a Next or Usage key on which a press from habit would decide a request."""
    last = 0
    for deck in decks:
        last += deck.model.key_count
        for settings in (rule.settings for rule in config.rules if deck.model.key_count >= 2 * _CONTROLS):
            if settings.show and settings.position in range(last - _CONTROLS + 1, last + 1):
                yield Finding(
                    "warn",
                    f"the {settings.show} key at position {settings.position} lies under a control",
                    "Move it off the deck's last three keys, so that a press from habit answers nothing.",
                )
