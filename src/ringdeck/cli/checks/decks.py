"""Whether the decks can be opened."""

from collections.abc import Iterator

from ringdeck.cli.checks.finding import Finding
from ringdeck.config.values import Config
from ringdeck.surfaces.hid.access import ELGATO_RUNS, DeckTaken, claim, elgato_app_runs, fix_for_refusal
from ringdeck.surfaces.hid.device import DeckLost, Device
from ringdeck.surfaces.hid.outputs import has_serial
from ringdeck.surfaces.hid.transport import plugged_decks


def check_decks(config: Config) -> Iterator[Finding]:
    decks = plugged_decks()
    if not any(has_serial(deck, config.deck) for deck in decks):
        wanted = f"with the serial {config.deck} " if config.deck else ""
        yield Finding(
            "warn", f"no Stream Deck {wanted}is plugged in", "`ringdeck run` keeps a PNG until one is."
        )
    for deck in decks:
        if not has_serial(deck, config.deck):
            yield Finding("ok", f"{deck} is plugged in, and left alone")
        elif elgato_app_runs():
            yield Finding("FAIL", f"{deck} is Elgato's for now", f"{ELGATO_RUNS}.")
        else:
            try:
                with claim(deck):
                    Device(deck, lambda _: None).close()
                yield Finding("ok", f"{deck} can be opened")
            except DeckTaken as taken:
                yield Finding("ok", str(taken).partition(". ")[0])
            except DeckLost as error:
                yield Finding("FAIL", f"cannot open {deck}: {error}", fix_for_refusal())
