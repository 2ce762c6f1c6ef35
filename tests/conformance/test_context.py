"""Every row of the table, and the ranking of the switches, against Claude Code's `/context`."""

import json

import pytest

from ringdeck.gauge.models import built_in_table
from ringdeck.sources.claude.calibrate import parse_context
from tests.harness.records import HAIKU, OPUS, SONNET

pytestmark = pytest.mark.conformance
WINDOW = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"
PERCENT = "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"
MAX_TOKENS = "CLAUDE_CODE_MAX_CONTEXT_TOKENS"


def both_answers(lab, model, flags=(), env=None, folder="shop"):
    """The denominator and whether there is a compaction point: Claude Code's, then ringdeck's."""
    world = lab.world
    version = world.call("claude", "--version").stdout.split()[0]
    twin = world.add(folder, 20_000, model, env=env, flags=["claude", *flags], version=version)
    reading = json.loads(world.ringdeck("context", "--json", twin.transcript).stdout)
    twin.end()
    command = [
        "claude",
        "-p",
        "/context",
        "--no-session-persistence",
        "--safe-mode",
        "--model",
        model,
        *flags,
    ]
    answer = parse_context(world.call(*command, env=env, cwd=twin.cwd).stdout)
    assert (lab.api.completions, reading["window_source"]) == (0, "model_table")
    return (
        answer,
        (answer.window, answer.compacts),
        (reading["tokens_total"], reading["compacts_at"] is not None),
    )


@pytest.mark.parametrize("row", built_in_table().models, ids=lambda row: row.id)
def test_row(lab, row):
    # The default, the model's own window, and the [1m] variant of a smaller model.
    asked = [(row.id, []), (row.id, ["--autocompact", "2m"])] + [(f"{row.id}[1m]", [])] * (
        row.window < 1_000_000
    )
    for model, flags in asked:
        _, claude_codes, ringdecks = both_answers(lab, model, flags)
        assert ringdecks == claude_codes, (model, flags)


@pytest.mark.parametrize(("alias", "model"), built_in_table().aliases.items())
def test_alias(lab, alias, model):
    answer, claude_codes, ringdecks = both_answers(lab, alias)
    assert (model, ringdecks) == (answer.model, claude_codes)


def window(tokens):
    return {"autoCompactWindow": tokens}


SWITCHES = {
    "variable over off": (OPUS, [], {WINDOW: "250k", "DISABLE_AUTO_COMPACT": "1"}, {}),
    "variable over flag": (OPUS, ["--autocompact", "750k"], {WINDOW: "250000"}, {}),
    "variable at least 100k": (OPUS, [], {WINDOW: "500"}, {}),
    "rubbish variable": (OPUS, [], {WINDOW: "lots"}, {}),
    "settings env over process env": (OPUS, [], {WINDOW: "250k"}, {"env": {WINDOW: 350_000}}),
    "off over flag": (OPUS, ["--autocompact", "750k"], {}, {"autoCompactEnabled": False}),
    "no compaction at all": (OPUS, [], {"DISABLE_COMPACT": "true", MAX_TOKENS: "128000"}, {}),
    "flag over settings": (OPUS, ["--autocompact", "750"], {}, window(300_000)),
    "auto flag over settings": (OPUS, ["--autocompact", "auto"], {}, window(300_000)),
    "settings flag over files": (OPUS, ["--settings", json.dumps(window(200_000))], {}, window(300_000)),
    "setting sources": (OPUS, ["--setting-sources", "project"], {}, window(300_000)),
    "id over alias": (OPUS, [], {}, {"modelSettings": {"opus": window(700_000), OPUS: window("auto")}}),
    "alias over all": (OPUS, [], {}, {"modelSettings": {"opus": window(700_000)}} | window(300_000)),
    "alias of another": ("claude-opus-4-8", [], {}, {"modelSettings": {"opus": window(700_000)}}),
    "marked model": (f"{SONNET}[1m]", [], {}, {"modelSettings": {SONNET: window(300_000)}}),
    "too small a setting": (OPUS, [], {}, window(50_000)),
    "mistyped field": (OPUS, [], {}, window(300_000) | {"model": 5}),
    "settings over percent": (OPUS, [], {PERCENT: "50"}, window(300_000)),
    "percent over default": (OPUS, [], {PERCENT: "50"}, window("auto")),
    "capped at the model": (HAIKU, [], {}, window(300_000)),
    "1M disabled": (OPUS, [], {"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1"}, {}),
    "another vendor": ("glm-5", [], {MAX_TOKENS: "128k"}, {}),
    "known model": (OPUS, [], {MAX_TOKENS: "128k"}, {}),
}


@pytest.mark.parametrize("case", SWITCHES)
def test_switches(lab, case):
    model, flags, env, settings = SWITCHES[case]
    lab.prepare(lab.world.claude_dir, **settings)
    _, claude_codes, ringdecks = both_answers(lab, model, flags, env)
    assert ringdecks == claude_codes


def test_the_order_of_the_settings_files(lab):
    lab.world.call("git", "init", lab.work)
    files = ["shop/.claude/settings.json", "shop/.claude/settings.local.json", ".claude/settings.local.json"]
    for step, path in enumerate(
        [lab.world.claude_dir / "settings.json", *(lab.work / name for name in files)]
    ):
        lab.world.write(path, window(tokens := 500_000 + 10_000 * step))
        _, claude_codes, ringdecks = both_answers(lab, OPUS)
        assert ringdecks == claude_codes == (tokens, True)


def test_calibrate_measures_the_model_and_not_the_users_switches(lab):
    lab.prepare(lab.world.claude_dir, autoCompactEnabled=False, env={WINDOW: "250k"}, **window(300_000))
    env = {"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1", "DISABLE_AUTO_COMPACT": "1", PERCENT: "50"}
    lab.world.ringdeck("calibrate", "opus", HAIKU, env=env)
    for row in json.loads((lab.world.state / "calibrated.json").read_text())["models"]:
        known = built_in_table().row_for(row["id"])
        assert (row["window"], row["auto_window"], row["compacts"]) == (
            known.window,
            known.auto_window,
            known.compacts,
        )
    lab.prepare(lab.world.claude_dir, env={"DISABLE_COMPACT": "1"})
    assert "unknown, since DISABLE_COMPACT" in lab.world.ringdeck("calibrate", "opus").stdout
