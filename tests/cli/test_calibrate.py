"""Against a stand-in `claude`. The conformance suite asks the real one."""

import pytest


def answers(world, default, buffer="Autocompact buffer"):
    answer = f"""case "$*" in -p*)
      case "$*" in *"autocompact 1m"*) window=1m ;; *) window={default} ;; esac
      echo '**Model:** claude-next  '; echo "**Tokens:** 17.7k / $window (4%)"
      echo '| {buffer} | 33k |'; exit ;;
    esac"""
    world.mend_claude(before=answer)


def test_a_model_in_use_turns_from_grey_while_ringdeck_watches(world):
    answers(world, "500k")
    world.add("api", 100_000, "us.anthropic.claude-next-v1:0")
    world.add("other", 100_000, "glm-5")
    watch = world.watch()
    watch.shows(name="api", window_source="default")
    done = world.ringdeck("calibrate")
    assert done.stdout == "claude-next: window 1M, auto-compact window 500k.\n"
    assert "asking" in done.stderr
    watch.shows(name="api", window_source="calibrated", pct_used=20, compacts_at=467_000)


def test_with_compaction_disabled_no_default_is_stored(world):
    answers(world, "1m", buffer="Compact buffer")
    world.add("on", 100_000, "claude-next")
    world.add("off", 100_000, "claude-next", env={"DISABLE_COMPACT": "1"})
    world.ringdeck("calibrate", "claude-next")
    assert [one["window_source"] for one in world.status()["sessions"]] == ["default", "calibrated"]


@pytest.mark.parametrize(("model", "words"), [("claude-next", "not in a form"), ("glm-5", "`window`")])
def test_what_cannot_be_measured_stores_nothing(world, model, words):
    answers(world, "lots")
    assert words in world.ringdeck("calibrate", model, code=1).stderr
    assert not (world.state / "calibrated.json").exists()


def test_an_old_claude_is_not_asked(world):
    calls = world.recorder("claude", then="echo '2.1.200 (Claude Code)'")
    assert "too old" in world.ringdeck("calibrate", "opus", code=1).stderr
    assert calls() == [["--version"]]


def test_a_state_file_from_a_later_release_is_not_overwritten(world):
    answers(world, "500k")
    state = world.write(world.state / "calibrated.json", '{"format": 2}')
    world.ringdeck("calibrate", "claude-next", code=1)
    assert state.read_text() == '{"format": 2}'
    assert "calibrated.json" in world.status()["problems"][0]
