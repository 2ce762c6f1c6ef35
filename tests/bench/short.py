"""What runs once and ends."""

import contextlib
import json
import os
import sys
import uuid

from ringdeck.base.files import MB
from ringdeck.base.watched import stamp_of
from ringdeck.sources.claude.transcript.reader import Transcript
from tests.bench.measure import Result, medians, turns
from tests.harness.records import lines, reply
from tests.harness.world import RINGDECK, World

ROUNDS = 40
USERS_LINE = "cat"
SAVED_WITHIN = 0.3


def startup():
    with contextlib.closing(World()) as world:
        session = world.add("api", 138_000)
        session.append(turns(4 * MB))
        world.write(world.config, '[[key]]\ncwd = "~/work/api"\nposition = 1')
        settings = world.claude_dir / "settings.json"
        world.write(settings, {"statusLine": {"type": "command", "command": USERS_LINE}})
        world.ringdeck("statusline", "install")
        installed_line = json.loads(settings.read_bytes())["statusLine"]["command"]
        payload = session.payload(138_000, 35)
        hook = {"CLAUDE_CODE_SESSION_ID": session.id, "CLAUDE_PID": str(session.pid)}

        def call(*command):
            # With a timeout, subprocess would poll for the end in coarse steps.
            return lambda: world.call(*command, input=payload, env=hook, timeout=None).check_returncode()

        bare = call(sys.executable, "-c", "pass")
        # The installed line comes last, and the pause keeps its background save out of the next round.
        jobs = {
            "bare": bare,
            "own": call("sh", "-c", USERS_LINE),
            "installed": call("sh", "-c", installed_line),
        }
        line = medians(jobs, ROUNDS, pause=SAVED_WITHIN)
        assert any((world.state / "snapshots").glob("*.json")), "the installed line saved nothing"
        jobs = {
            "bare": bare,
            "own": call(USERS_LINE),
            "relay": call(RINGDECK, "statusline", "--", USERS_LINE),
            "context": call(RINGDECK, "context", "--json"),
        }
        whole = medians(jobs, ROUNDS)
    yield in_starts("the installed status line adds", line["installed"] - line["own"], line["bare"], most=1)
    yield in_starts("statusline -- COMMAND adds", whole["relay"] - whole["own"], whole["bare"], most=4)
    yield in_starts("context", whole["context"], whole["bare"], most=12)


def in_starts(what, taken, bare, most):
    figure = f"{taken:.1f} ms, {taken / bare:.2f}× a bare Python start of {bare:.1f} ms"
    return Result(what, figure, f"{most}×", taken <= most * bare)


def first_reading():
    with contextlib.closing(World()) as world:
        small = world.write(world.home / "small", turns(MB))
        large = world.home / "large"
        with large.open("wb") as file:
            file.writelines([small.read_bytes()] * 500)

        def read(path):
            reader = Transcript()
            reader.refresh(path, stamp_of(path.stat()))
            assert reader.history.tokens == 50_000

        ms = medians({"small": lambda: read(small), "large": lambda: read(large)}, ROUNDS)
    ratio = ms["large"] / ms["small"]
    figure = f"{ms['large']:.2f} ms, {ratio:.2f}× the {ms['small']:.2f} ms of 1 MB"
    yield Result("first reading of 500 MB", figure, "2×", ratio <= 2)


def first_status():
    with contextlib.closing(World()) as few, contextlib.closing(World()) as many:
        fill(few, folders=150)
        fill(many, folders=5_000)

        def status(world):
            rows = world.status(timeout=None)["sessions"]
            assert [row["pct_used"] for row in rows] == [None] * 15 + [25] * 135

        ms = medians({"few": lambda: status(few), "many": lambda: status(many)}, rounds=7)
    ratio = ms["many"] / ms["few"]
    figure = f"{ms['many']:.0f} ms, {ratio:.2f}× the {ms['few']:.0f} ms among 150"
    yield Result("first status among 5,000 folders", figure, "3×", ratio <= 3)


def fill(world, folders):
    """150 sessions. A tenth have no transcript, and a tenth have it in a folder that is not their own."""
    projects = world.claude_dir / "projects"
    for number in range(150):
        session = world.add(f"project-{number}", 100_000 if number >= 30 else None)
        if 15 <= number < 30:
            world.write(projects / f"moved-{number}" / session.transcript.name, lines(reply(100_000)))
    for number in range(folders - len(os.listdir(projects))):
        for _ in range(3):
            world.write(projects / f"old-{number}/{uuid.uuid4()}.jsonl", "")
        os.utime(projects / f"old-{number}", (1, 1))
