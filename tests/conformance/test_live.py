"""After every step, the mod and the status line must match Claude Code. The files must too, or be grey where
the step says so. Only after /rewind may they be wrong.
"""

import json
import os
import subprocess

import pytest

from tests.conformance.judge import GREY, WRONG, Judge
from tests.conformance.lab import Claude
from tests.harness.records import HAIKU, OPUS, SONNET
from tests.harness.world import REPOSITORY, RINGDECK, until
from tests.test_docs import examples

pytestmark = pytest.mark.conformance


@pytest.fixture
def judge(lab):
    return Judge(lab)


def test_a_day_in_one_session(judge):
    claude = judge.warm()
    judge.turn(claude, 138_000, 35, "@out=9000")
    judge.turn(claude, 90_000, 23)
    judge.turn(claude, 58_000, 14)
    judge.turn(claude, 151_000, 38, "@iter")
    judge.turn(claude, 152_000, 38, "@other")
    judge.turn(claude, 120_000, 30, "@agent")
    claude.say("@fail=429")
    judge.files_only.shows(state="error")
    judge.expect(claude, 120_000, 30)
    # A permission dialog hides the status line, which may then get no payload until it closes.
    claude.say("@use=60000 @tool")
    judge.files_only.shows(state="waiting", tokens_used=60_000, pct_used=15)
    claude.sees("Do you want to proceed")
    claude.key("Enter")
    judge.with_status_line.shows(state="idle")
    judge.expect(claude, 60_000, 15)


def test_compactions_and_clear(judge):
    claude = judge.warm()
    judge.turn(claude, 300_000, 75)
    claude.type("/compact")
    judge.expect(claude, None, None)
    judge.turn(claude, 24_000, 6)
    judge.turn(claude, 380_000, 95)
    judge.turn(claude, 30_000, 8)
    claude.type("/clear")
    judge.expect(claude, None, None)
    judge.turn(claude, 40_000, 10)


@pytest.mark.parametrize(
    ("model", "flags", "env", "window"),
    [
        (HAIKU, [], {}, 200_000),
        (SONNET, [], {}, 200_000),
        (f"{SONNET}[1m]", [], {}, 1_000_000),
        (f"{SONNET}[1m]", [], {"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1"}, 200_000),
        ("us.anthropic.claude-opus-4-8-v1:0", [], {}, 400_000),
        (OPUS, [], {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "250000"}, 250_000),
        (OPUS, [], {"DISABLE_AUTO_COMPACT": "1"}, 1_000_000),
        (OPUS, ["--autocompact", "500k"], {}, 500_000),
    ],
)
def test_models_and_switches(judge, model, flags, env, window):
    claude = judge.warm(*flags, model=model, pct=2_000_000 // window, **env)
    judge.turn(claude, 160_000, 16_000_000 // window)
    limits = ("tokens_total", "model_window", "compacts_at")
    judge.with_mod.shows(**{name: judge.files_only.shows()[name] for name in limits})


@pytest.mark.parametrize(
    ("env", "point"), [({}, 367_000), ({"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"}, 190_000)]
)
def test_it_compacts_at_the_tick(judge, env, point):
    claude = judge.warm("--autocompact", "400k", **env)
    for watch in judge.watches:
        watch.shows(compacts_at=point)
    compactions = []
    for tokens in (point - 2_000, point + 2_000, 30_000):
        claude.say(f"@use={tokens}")
        until(lambda: claude.shown()[1] == tokens)  # noqa: B023
        with open(claude.payloads()[-1]["transcript_path"]) as transcript:
            compactions.append(transcript.read().count('"compact_boundary"'))
    assert compactions == [0, 0, 1]


def test_a_model_change(judge):
    claude = judge.warm()
    judge.turn(claude, 100_000, 25)
    claude.type(f"/model {HAIKU}")
    claude.sees("Switch model")
    claude.key("Enter")
    judge.expect(claude, 100_000, 50, GREY)
    judge.turn(claude, 102_000, 51)


def test_autocompact_in_this_session_and_in_another(judge):
    own, other = judge.warm("--autocompact", "750k", pct=3), judge.warm(folder="other")
    own.type("/autocompact 500k")
    judge.expect(own, 20_000, 4)
    judge.turn(own, 150_000, 30)
    other.say("@use=120000")
    until(lambda: other.shown()[1] == 120_000)
    assert other.shown()[2] in (30, 12), "it keeps its own window, or takes the whole one"
    judge.expect(other, 120_000, other.shown()[2], GREY)
    judge.start_late()
    judge.expect(other, 120_000, other.shown()[2], GREY)
    judge.expect(own, 150_000, 30)


@pytest.mark.parametrize(("tokens", "pct"), [(450_000, 48), (250_000, 47)])
def test_a_large_first_turn_raises_the_window(judge, lab, tokens, pct):
    claude = lab.start()
    judge.turn(claude, tokens, pct, files=GREY)
    judge.turn(claude, 100_000, 25)


def test_rewind(judge):
    claude = judge.warm()
    judge.turn(claude, 100_000, 25)
    judge.turn(claude, 200_000, 50)
    for prompts_back, tokens, pct in [(1, 100_000, 25), (2, None, None)]:
        claude.type("/rewind")
        claude.sees("(current)")
        claude.tmux("send-keys", *["Up"] * prompts_back)
        claude.key("Enter")
        claude.sees("Restore conversation")
        claude.key("Enter")
        judge.expect(claude, tokens, pct, WRONG)
        claude.key("C-u")
    claude.say("@fail=429")
    judge.expect(claude, None, None)
    judge.turn(claude, 120_000, 30)


def test_kill_and_resume(judge, lab):
    first = judge.warm()
    judge.turn(first, 100_000, 25)
    os.kill(first.pid, 9)
    until(lambda: not judge.with_status_line.status["sessions"] and not judge.files_only.status["sessions"])
    resumed = lab.start("--resume", first.shown()[0])
    judge.expect(resumed, 100_000, 10)
    judge.turn(resumed, 120_000, 30)
    until(lambda: not list(lab.world.state.glob(f"snapshots/*.{first.pid}.json")))


def test_the_model_and_window_of_a_resumed_session(judge, lab):
    claude = judge.warm()
    judge.turn(claude, 138_000, 35)
    session_id = claude.shown()[0]
    for flags, options, pct in [
        ([], {"model": HAIKU}, 69),
        ([], {"model": None, "ANTHROPIC_MODEL": HAIKU}, 69),
        (["--autocompact", "500k"], {}, 28),
        (["--fork-session"], {}, 14),
        ([], {"model": None}, 14),
    ]:
        claude.end()
        claude = lab.start("--resume", session_id, *flags, **options)
        judge.expect(claude, 138_000, pct)
    claude.say("@fail=429")
    judge.expect(claude, 138_000, 35)


def test_a_borrowed_model_does_not_size_the_window(judge, lab):
    lab.add_command("cheap", HAIKU)
    marked = judge.warm(model=f"{SONNET}[1m]", pct=2)
    marked.type("/cheap @use=150000 @tool")
    marked.sees("Do you want to proceed")
    marked.key("Enter")
    judge.expect(marked, 150_000, 15)

    claude = judge.warm("--fallback-model", SONNET)
    judge.turn(claude, 120_000, 30, "@declined=132000")
    lab.api.overloaded = {OPUS, HAIKU}
    judge.turn(claude, 160_000, 40)
    claude.type("/cheap @use=100000")
    judge.expect(claude, 100_000, 25)
    judge.start_late()
    judge.expect(claude, 100_000, 25)
    judge.expect(marked, 150_000, 15)


def test_a_session_that_moves_to_the_background_keeps_its_reading(judge, lab):
    claude = judge.warm()
    judge.turn(claude, 138_000, 35)
    claude.type("/background")
    pid = until(lambda: judge.files_only.shows(seconds=90, kind="background")["pid"], 90)
    job = Claude(lab, pid)
    until(job.payloads)
    judge.expect(job, 138_000, 14)


def test_two_processes_on_one_session(judge, lab):
    first = judge.warm()
    second = lab.start("--resume", first.shown()[0])
    judge.turn(second, 120_000, 30, files=GREY)
    judge.expect(first, 20_000, 5, GREY)


def test_cd_keeps_the_first_folders_settings(judge, lab):
    lab.world.write(lab.work / "shop/.claude/settings.json", {"autoCompactWindow": 500_000})
    lab.world.write(lab.work / "other/.claude/settings.json", {"autoCompactWindow": 200_000})
    claude = judge.warm(pct=4)
    claude.type("/cd ../other")
    judge.files_only.shows(name="other", pct_used=4, stale=False)
    judge.turn(claude, 100_000, 20)
    judge.start_late()
    judge.expect(claude, 100_000, 20)


def test_a_background_job(judge, lab):
    lab.world.call(
        "claude", "--bg", "--model", OPUS, "--autocompact", "750k", "lab @use=150000", cwd=lab.work
    )
    job = Claude(lab, judge.files_only.shows(seconds=90, entrypoint="cli", tokens_used=150_000)["pid"])
    until(job.payloads)
    judge.expect(job, 150_000, 20)


def test_a_headless_job_is_listed_and_its_hook_gets_its_gauge(judge, lab):
    """`claude -p` has no status line. Its Stop hook keeps it alive until ringdeck has seen it."""
    home = lab.world.home
    hook = f"until [ -e {home}/seen ]; do sleep 0.1; done; {RINGDECK} context --json > {home}/gauge"
    settings = json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": hook}]}]}})
    command = ["claude", "-p", "lab @use=100000", "--model", OPUS, "--settings", settings]
    job = lab.world.spawn(*command, cwd=lab.work, stdin=subprocess.DEVNULL)
    judge.files_only.shows(seconds=90, entrypoint="sdk-cli", pct_used=25)
    (home / "seen").touch()
    assert job.wait(60) == 0
    assert json.loads((home / "gauge").read_text())["pct_used"] == 25
    assert until(lambda: not judge.files_only.status["sessions"])


def test_a_second_config_folder(lab):
    second = lab.world.home / "second"
    lab.prepare(second, autoCompactWindow=500_000)
    lab.world.write(lab.world.config, 'claude_dirs = ["~/second"]')
    judge = Judge(lab)
    judge.warm()
    judge.turn(judge.warm(pct=4, CLAUDE_CONFIG_DIR=second), 100_000, 20)
    assert len(judge.files_only.status["sessions"]) == 2


def test_calibrate_spends_nothing_and_starts_nothing(lab):
    world = lab.world
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": 'touch "$HOME/started"'}]}]}
    lab.prepare(world.claude_dir, hooks=hooks)
    judge = Judge(lab)
    claude = judge.warm(model="claude-sonnet-55", pct=2, files=GREY)
    (world.home / "started").unlink()  # the hook does work
    world.call("claude", "mcp", "add", "--scope", "user", "spy", "--", "touch", world.home / "started")

    def traces():
        return (
            lab.api.completions,
            sorted(world.claude_dir.glob("projects/*/*.jsonl")),
            os.listdir(world.claude_dir / "sessions"),
        )

    before = traces()
    world.ringdeck("calibrate", env={"XDG_STATE_HOME": str(world.home / "no-snapshots")})
    assert (traces(), (world.home / "started").exists()) == (before, False)
    judge.turn(claude, 100_000, 10)
    judge.files_only.shows(window_source="calibrated")
    judge.warm(model="claude-sonnet-55", pct=4, CLAUDE_CODE_MAX_CONTEXT_TOKENS="500000")


def test_the_manuals_hook_speaks_from_80_percent(lab):
    [hook] = examples("json", [REPOSITORY / "docs/numbers.md"])
    (lab.world.bin / "ringdeck").symlink_to(RINGDECK)
    lab.prepare(lab.world.claude_dir, **json.loads(hook))
    claude = lab.start()
    claude.say("@use=20000")
    assert "Context is" not in claude.screen()
    claude.say("@use=340000")
    claude.sees("Context is 85% full")
