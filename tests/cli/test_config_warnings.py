"""What `config check` and `doctor` warn of in a valid config."""

import sys

import pytest

from ringdeck.cli.checks.config import check_config
from ringdeck.model.report import Report
from tests.harness.values import config, session

DEVBOX = '\n[[remote]]\nhost = "devbox"'


def warnings(toml, *sessions):
    findings = list(check_config(Report(sessions), config(toml)))
    assert all(finding.level == "warn" for finding in findings)
    return [f"{finding.text}. {finding.fix}" for finding in findings]


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ('[[key]]\nname = "a"\npress = ["cdoe"]', '[[key]] 1: press runs "cdoe"'),
        ('[[key]]\nposition = 1\npress = ["~/bin/cdoe"]', 'press runs "~/bin/cdoe"'),
        ('[[key]]\nposition = 1\npress = ["claude doctor"]', "each argument apart"),
        ('[[key]]\nposition = 1\npress = ["~/.claude/listing"]', "Make that file executable"),
        ('[[key]]\ncwd = "~/wrok/shop"', 'cwd "~/wrok/shop" is not a folder'),
        ('[[key]]\ncwd = "~/.claude/listing"', "is not a folder"),
        ('[[key]]\ncwd = "~/wrok"' + DEVBOX, "add `host`"),
        ('[[key]]\nhost = "devbx"', 'host "devbx" is no [[remote]]'),
        ('[[key]]\nhost = "prod*"' + DEVBOX, "one of these: devbox"),
        ('[[key]]\nhost = "devbox"\nwindow = "1M"' + DEVBOX, "never applies to a remote"),
        ('[[key]]\nposition = 1\nshow = "usage"\nclaude_dir = "~/bin"', "Add it to `claude_dirs`"),
        ('[[key]]\nposition = 1\nshow = "next"\nlabel = "Next"', "no effect"),
        ('claude_dirs = ["~/nope"]', "nope in `claude_dirs` is not a folder"),
        (DEVBOX + '\nvia = ["dcoker"]', '[[remote]] 1: via runs "dcoker"'),
    ],
)
def test_what_is_not_there_is_quoted(toml, words):
    (warning,) = warnings(toml)
    assert words in warning


@pytest.mark.parametrize(
    "toml",
    [
        f"[[key]]\nposition = 1\npress = ['{sys.executable}']",
        '[[key]]\nposition = 1\npress = ["claude", "doctor"]',
        '[[key]]\nposition = 1\npress = ["~/bin/claude"]',
        '[[key]]\nname = "a"\npress = ["{cwd}/raise"]',
        '[[key]]\ncwd = "~/.Claude/"',
        '[[key]]\ncwd = "/"',
        '[[key]]\ncwd = "~/work/shop-*"',
        '[[key]]\ncwd = "*/api"\nhost = ""',
        '[[key]]\ncwd = "/srv/only/there"\nhost = "Dev*"' + DEVBOX,
        '[[key]]\nposition = 1\nshow = "usage"\nclaude_dir = "~/.claude"',
        'claude_dirs = ["~/bin"]\n[[key]]\nposition = 1\nshow = "usage"\nclaude_dir = "~/bin/"',
    ],
)
def test_what_will_work_gets_no_warning(toml):
    assert warnings(toml) == []


def test_a_folder_that_a_remote_session_is_in_is_not_missing():
    there = session(1, cwd="/srv/only/there/api", host="devbox")
    assert warnings('[[key]]\ncwd = "/srv/only/there"' + DEVBOX, there) == []


def test_config_check_warns_on_stderr_and_still_succeeds(world):
    world.write(world.config, '[[key]]\nposition = 1\npress = ["cdoe"]')
    done = world.ringdeck("config", "check")
    assert "is valid" in done.stdout
    assert '"cdoe"' in done.stderr
