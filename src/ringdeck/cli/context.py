"""`ringdeck context` prints one session's gauge."""

import sys
from argparse import Namespace
from pathlib import Path

import msgspec

from ringdeck.base.deadline import call_with_timeout
from ringdeck.base.errors import UsageError
from ringdeck.base.text import plain
from ringdeck.config.file import ConfigFile
from ringdeck.gauge.models import display_name
from ringdeck.gauge.sizes import tokens_of_window
from ringdeck.library import read_session
from ringdeck.model.reading import Reading, WindowSource


def main(options: Namespace) -> None:
    transcript = Path(options.transcript) if options.transcript else None
    try:
        reading = call_with_timeout(
            "that session", lambda: read_session(ConfigFile(options.config).load(), transcript)
        )
    except LookupError as error:
        raise UsageError(str(error)) from error
    if options.json:
        sys.stdout.buffer.write(msgspec.json.encode(reading) + b"\n")
    else:
        print(gauge_line(reading))


def gauge_line(reading: Reading) -> str:
    """Describe a reading in one line of text. A guess shows no percentage."""
    if reading.tokens_used is None:
        parts = [reading.note]
    elif reading.window_source is WindowSource.DEFAULT:
        parts = [tokens_of_window(reading), reading.note]
    else:
        parts = [f"{reading.pct_used}%", tokens_of_window(reading)]
    if reading.model:
        parts.insert(0, display_name(reading.model))
    return plain(" · ".join(filter(None, parts)))
