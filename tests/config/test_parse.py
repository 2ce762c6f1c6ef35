import os
import re
import sys
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ringdeck.config.parse import parse_config
from ringdeck.config.values import KeySettings
from ringdeck.model.session import Kind
from tests.harness.values import config, session
from tests.harness.world import REPOSITORY

EXAMPLE = (REPOSITORY / "src/ringdeck/config/example.toml").read_text()
# With every rule switched on.
FULL = re.sub(r"^# (?=\[\[|(?!font)\w+ = )", "", EXAMPLE, flags=re.MULTILINE)


def test_the_example_holds_the_defaults_and_working_rules():
    assert config(EXAMPLE) == config()
    full = config(FULL)
    assert [rule.settings.position for rule in full.rules] == [3, None, None, 4, 5]
    assert (full.rules[1].settings.window, full.remotes[0].host) == (128_000, "devbox")


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + FULL,
        FULL.replace("\n", "\r\n"),
        FULL.rstrip(),
        FULL.replace("brightness", "Brightness")
        .replace("[[key]]", "[[KEY]]")
        .replace("auto-compact", "Auto-Compact"),
        FULL.replace('"next"', '"Next"').replace("[75, 90]", '["75%", "90 %"]'),
        FULL.replace('"AB12C3D45678"', '["AB12C3D45678", "AB12C3D45678"]'),
        FULL.replace('code/api"', 'code/api/"'),
        FULL.replace("position = 1 ", 'position = "1"').replace('"128k"', '"128,000"'),
    ],
)
def test_a_file_as_people_save_it_means_the_same(saved):
    assert config(saved) == config(FULL)


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ("brightnes = 5", "`brightnes`; the nearest known one is `brightness`"),
        ('prompts = ["go", " "]', "prompts: number 2 is empty"),
        pytest.param(
            f'prompts = ["{"x" * 10_001}"]', "10,001 characters; the limit is 10,000", id="long prompt"
        ),
        ('prompts = "go"', "prompts must be a list"),
        ("brightness = 101", "brightness must be a whole number from 0 to 100, not 101"),
        ("dim_after = nan", "dim_after must be"),
        ("brightness = 1\nBrightness = 2", "two ways"),
        ('measure_against = "x"', '"auto-compact" or "model"'),
        ('[key]\nname = "a"', "double brackets"),
        ('[[key]]\nname = "a"\nbrightness = 5', "top of the file"),
        ('cwd = "/a"', "under a [[key]]"),
        ('[[key]]\nname = "a"\n[[key]]\nname = "b"\nwindow = "big"', "[[key]] 2: window must be a size"),
        ('[[key]]\nname = "a"\nwindow = 200k\n', 'in quotes, as in "200k"'),
        ('[[key]]\nname = "a"\nposition = 0', "counted from 1"),
        ('[[key]]\nname = "a"\npress = "code ."', "a list of arguments"),
        ('[[key]]\nname = "a"\nhide = True\n', "lower case"),
        ('[[key]]\ncwd = "C:\\Users\\me"\n', "single quotes"),
        ('[[key]]\ncwd = "C:\\temp\\new"\n', "single quotes"),
        ("[[key]]\nlabel = “API”\n", "straight quotes"),
        ("brightness =\xa060\n", "no-break space"),
        ('[[key]]\nname = "a"\nwindow = 200', "window must be a size"),
        ('[[key]]\nname = "a"\npress = ["code {cwd}"]', "each argument apart"),
        ('[[key]]\ncwd = "code/api"', "full path"),
        ('[[key]]\nwindow = "1M"', 'name = "*"'),
        ('[[key]]\nposition = 1\npress = ["x", "{cwd}"]', "no session"),
        ('[[key]]\nposition = 1\n[[key]]\nname = "a"\nposition = 1', "position 1 is taken"),
        ('[[remote]]\nhost = "-oProxyCommand=x"', "host must name a machine"),
        ('[[remote]]\nhost = "a"\n[[remote]]\nhost = "a"', "listed twice"),
        ('[[key]]\nname = "a"\nhide = false\nhide = false\n', "not valid TOML. Cannot overwrite"),
        ('[[key]]\nname = "a"\nhide = yes # don’t\n', "hide must be true or false"),
        ('[[key]]\nlabel = "a=b\n', "a quote is not closed"),
        ('[[key]]\npress = ["a", "b]\n', "a quote is not closed"),
        ("[[key]]\nlabel = 'a=b\n\n", "`label = 'a=b`: a quote is not closed"),
        ('[[key]]\nlabel = "say "x=y""\n', "not valid TOML"),
        ('[[key]]\npress = ["a",\nlabel = "b"\n', "not valid TOML"),
        ("[[key]]\nlabel = Bob's\n", "text needs quotes"),
        ("[[key]]\npress = code .\n", "press must be a list of arguments"),
        ("brightness = 5\rdim_after = 1\r", "CR alone"),
        ("brightness = loud", "brightness must be a whole number"),
        ('[[remote]]\nhost = "a"\nlabel = "b"', "`label`; it belongs under a [[key]] line"),
        ('[[key]]\nvia = ["a"]', "it belongs under a [[remote]] line"),
        ('[[key]]\ncolor = "red"', "`color`; the known ones here are cwd, name"),
        ('[[key]]\nlable = "a"', "the nearest known one is `label`"),
        ('claude_dir = "a"', "the nearest known one is `claude_dirs`"),
        ("warn_at = 75", "two percentages"),
        ("warn_at = 75, 90", "two percentages"),
        ("warn_at = [0.75, 0.9]", "from 1 to 100"),
        ("warn_at = [90, 75]", "amber first, then red: [75, 90]"),
        ("deck = 12", "a serial in quotes"),
        ('deck = ["A", "all"]', "not both"),
        ('[[key]]\nkind = "bg"', '"interactive" or "background"'),
        ('[[key]]\nposition = 1\nshow = "cost"', '"next" or "usage"'),
        ('[[key]]\nshow = "next"', "needs a position"),
        ('[[key]]\nname = "a"\nposition = 1\nshow = "next"', "nothing to match"),
        ('[[key]]\nposition = 1\nshow = "next"\nclaude_dir = "~"', 'goes with show = "usage"'),
        ('[[key]]\nposition = 1\nshow = "usage"\nagent = "pi"', '"claude" or "codex"'),
        ('[[key]]\nposition = 1\nshow = "usage"\nagent = "Codex"\nclaude_dir = "~"', "give only one"),
        ("codex_daemon = True", "in lower case"),
        ('font = "gone.ttf"', "there is no file"),
        ("a = " + "[" * 5000, ""),
    ],
)
def test_a_mistake_is_named(toml, words):
    with pytest.raises(ValueError, match=re.escape(words) or "."):
        config(toml)


@pytest.mark.parametrize(
    ("written", "decks"),
    [('""', ()), ("[]", ()), ('"B"', ("B",)), ('["B", "A"]', ("B", "A")), ('"All"', ("all",))],
)
def test_deck_is_a_serial_a_list_or_all(written, decks):
    assert config(f"deck = {written}").decks == decks


def test_warn_at_and_a_usage_key(world):
    parsed = config('warn_at = [50, 62.5]\n[[key]]\nposition = 2\nshow = "usage"\nclaude_dir = "~/work/"')
    assert parsed.warn_at == (50, 62.5)
    assert parsed.rules[0].settings == KeySettings(position=2, show="usage", claude_dir=world.home / "work")


def test_utf16_is_named():
    with pytest.raises(ValueError, match="not UTF-8"):
        parse_config(FULL.encode("utf-16"), Path("config.toml"))


@given(st.integers(0, len(FULL)), st.integers(0, 12), st.text(max_size=8))
def test_any_slip_gives_a_config_or_a_message(at, cut, typed):
    try:
        outcome = config(FULL[:at] + typed + FULL[at + cut :]).path
    except ValueError as error:
        outcome = str(error)
    assert outcome


@pytest.mark.parametrize(
    ("match", "fields", "matches"),
    [
        ('cwd = "/work/api"', {"cwd": "/work/api/src"}, True),
        ('cwd = "/work/api"', {"cwd": "/work/api-2"}, False),
        ('cwd = "/Work/API/"', {}, True),
        ('cwd = "*/a?i"', {}, True),
        ('cwd = "/work/[x]"', {"cwd": "/work/[x]/src"}, True),
        ("cwd = 'c:\\code'", {"cwd": "C:\\Code\\api"}, True),
        ('cwd = "~/code"', {"cwd": "/home/other/code", "host": "devbox"}, True),
        ('cwd = "~/code"', {"cwd": "/home/other/code"}, False),
        ('model = "claude-sonnet-4-6"', {"model": "claude-sonnet-4-6[1m]"}, True),
        ('model = "*[1m]"', {"model": "claude-sonnet-4-6[1m]"}, True),
        ('model = "*[1m]"', {"model": "claude-fable-5-1"}, False),
        ('name = "api"\nhost = "dev*"', {"host": "devbox"}, True),
        ('name = "api"\nhost = "dev*"', {}, False),
        ('branch = "Release/*"', {"branch": "release/1.2"}, True),
        ('branch = "release/*"', {"branch": "main"}, False),
        ('branch = "release/*"', {}, False),
        ('kind = "Background"', {"kind": Kind.BACKGROUND}, True),
        ('kind = "background"', {"kind": Kind.INTERACTIVE}, False),
        ('kind = "background"', {}, False),
        ('host = ""', {"host": "devbox"}, False),
    ],
)
def test_matching(match, fields, matches):
    rules = config(f'[[key]]\n{match}\nlabel = "hit"')
    assert (rules.settings_for(session(1, "api", **fields)).label == "hit") == matches


@pytest.mark.skipif(sys.platform == "win32", reason="a symlink needs a privilege there")
def test_cwd_follows_the_tilde_and_symlinks(world):
    (world.home / "real").mkdir()
    (world.home / "link").symlink_to("real")
    rules = config('[[key]]\ncwd = "~/link/"\nlabel = "hit"')
    assert rules.settings_for(session(1, cwd=str(world.home / "real/src"))).label == "hit"


def test_a_cwd_on_a_mount_that_hangs_still_loads_and_matches(world, monkeypatch):
    mended = threading.Event()
    gave_up = []
    monkeypatch.setattr(os.path, "realpath", lambda path: mended.wait(20) or gave_up.append(path) or path)
    rules = config('[[key]]\ncwd = "~/mount"\nlabel = "hit"')
    mended.set()
    assert gave_up == []
    assert rules.settings_for(session(1, cwd=str(world.home / "mount"))).label == "hit"


def test_the_first_rule_that_has_a_setting_wins():
    rules = config('[[key]]\nname = "api"\nlabel = "A"\n[[key]]\nname = "*"\nlabel = "B"\nposition = 2')
    assert rules.settings_for(session(1, "api")) == KeySettings(position=2, label="A", hide=False)


def test_headless_jobs_are_hidden_unless_a_rule_says_otherwise():
    job = session(1, entrypoint="sdk-cli")
    assert config().settings_for(job).hide
    assert not config('[[key]]\nentrypoint = "sdk-cli"\nhide = false').settings_for(job).hide
