"""What each system's service comes down to: a file, and the steps that start and stop it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from ringdeck.base.programs import output_of

RESTART_AFTER = 5  # seconds
_TIMEOUT = 30.0

Step = Callable[[], object]  # raises UserError


class Service(Struct, frozen=True):
    path: Path
    content: bytes
    start: Sequence[Step]
    stop: Sequence[Step]  # these fail if it is not running, which is no matter
    log: str  # where to look when it does not start
    encoding: str = "utf-8"


def call(*command: str) -> Step:
    return partial(output_of, command, _TIMEOUT)
