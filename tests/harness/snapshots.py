"""What the mod saves, for sessions that only pose as Claude Code."""

import time

from tests.harness import system
from tests.harness.records import OPUS


def save_as_the_mod(session, tokens, window=400_000, **fields):
    snapshot = {
        "format": 1,
        "saved_at": time.time(),
        "session_id": session.id,
        "model": OPUS,
        "tokens": tokens,
        "window": window,
        "model_window": 1_000_000,
        "compacts_at": window - 33_000,
    }
    folder = session.world.state / "snapshots"
    draft = session.world.write(folder / f".mod.{session.pid}.tmp", snapshot | fields)
    system.replace(draft, folder / f"mod.{session.pid}.json")
