import sys

import pytest

from ringdeck.config.values import Config
from ringdeck.sources.claude import folders
from ringdeck.sources.monitor import Monitor
from tests.harness.records import OPUS


def totals():
    with Monitor(Config()) as monitor:
        return [one.reading.tokens_total for one in monitor.wait_for_report().sessions]


def window(tokens):
    return {"autoCompactWindow": tokens}


@pytest.mark.parametrize(
    ("env", "flags", "settings", "total"),
    [
        ({"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "250k"}, [], {}, 250_000),
        ({"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "rubbish"}, [], {}, 400_000),
        ({"DISABLE_COMPACT": "true"}, [], {}, 1_000_000),
        ({"DISABLE_AUTO_COMPACT": "1"}, [], {"env": {"DISABLE_AUTO_COMPACT": "0"}}, 400_000),
        ({"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "150"}, [], {}, 400_000),
        ({}, [], {"env": {"CLAUDE_CONTEXT_WINDOW": 555_000}}, 555_000),
        ({}, [], {"autoCompactEnabled": False}, 1_000_000),
        ({}, [], {"modelSettings": {OPUS: window(600_000)}} | window(300_000), 600_000),
        ({}, [], {"modelSettings": {OPUS: window(5)}} | window(300_000), 300_000),
        ({}, [], window("250k"), 400_000),
        ({}, [], window(300_000) | {"model": 5}, 400_000),
        ({}, [], b'\xef\xbb\xbf{"autoCompactWindow": 300000}\r\n', 300_000),
        ({}, [], '{"autoCompactWindow": 300000,}', 400_000),
        ({}, ["--autocompact", "750k"], window(300_000), 750_000),
        ({}, ["--autocompact=500"], {}, 500_000),
        ({}, ["--", "--autocompact=500"], {}, 400_000),
        ({}, ["--settings", '{"autoCompactWindow": 200000}'], window(300_000), 200_000),
        ({}, ["--setting-sources", "project"], window(300_000), 400_000),
    ],
)
def test_switches_are_read_from_the_real_process_and_files(world, env, flags, settings, total):
    world.write(world.claude_dir / "settings.json", settings)
    world.add("api", 50_000, env=env, flags=["claude", *flags])
    assert totals() == [total]


@pytest.mark.skipif(sys.platform == "win32", reason="Claude Code shares no local settings there")
def test_the_nearest_settings_file_wins(world):
    session = world.add("repo/api", 50_000)
    (session.cwd.parent / ".git").mkdir()
    for step, path in enumerate(
        [
            world.claude_dir / "settings.json",
            session.cwd / ".claude/settings.json",
            session.cwd / ".claude/settings.local.json",
            session.cwd.parent / ".claude/settings.local.json",
            folders.MANAGED_SETTINGS,
        ]
    ):
        world.write(path, window(500_000 + step))
        assert totals() == [500_000 + step]


@pytest.mark.skipif(sys.platform == "win32", reason="Claude Code shares no local settings there")
def test_a_worktree_takes_the_main_trees_local_settings(world):
    session = world.add("tree", 50_000)
    world.write(session.cwd / ".git", f"gitdir: {world.home}/repo/.git/worktrees/tree\n")
    world.write(world.home / "repo/.claude/settings.local.json", window(300_000))
    assert totals() == [300_000]


def test_the_project_is_the_folder_that_the_session_started_in(world):
    session = world.add("api", 50_000)
    world.write(session.cwd / ".claude/settings.json", window(300_000))
    session.register(cwd=str(world.home))
    assert totals() == [300_000]


def test_a_background_jobs_flags_come_from_its_state_file(world):
    world.write(world.claude_dir / "jobs/2a89/state.json", {"respawnFlags": ["--autocompact", "750k"]})
    world.add("api", 50_000, kind="bg", jobId="2a89")
    assert totals() == [750_000]


@pytest.mark.parametrize(
    ("folder", "total"), [("repo/api", 400_000), ("repo/.claude/worktrees/fix", 300_000)]
)
def test_the_shells_folder_counts_only_where_the_session_bears_it_out(world, folder, total):
    world.write(world.home / "work/repo/.claude/settings.json", window(300_000))
    world.add(folder, 50_000, env={"PWD": str(world.home / "work/repo")})
    assert totals() == [total]
