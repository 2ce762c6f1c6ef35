import os
import sys
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

# Before ringdeck is imported, so that no test can reach a real deck.
sys.path.insert(0, str(Path(__file__).parent / "harness" / "usb"))

from ringdeck.sources.claude import folders
from tests.harness.world import World

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def world(monkeypatch):
    """Every test has only this world's HOME and PATH, so none can see the real Claude Code."""
    world = World()
    monkeypatch.setattr(folders, "MANAGED_SETTINGS", world.home / "managed-settings.json")
    with mock.patch.dict(os.environ, world.env, clear=True):
        yield world
    world.close()
