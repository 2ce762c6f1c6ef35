import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Raw

from ringdeck.sources.claude.transcript.tools import words_for_call, words_for_command


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("git push --force origin main", "git push"),
        ("/usr/bin/git -c token=x push", "git"),
        ("git commit -m 'a; b' 2>&1", "git commit"),
        ("npm test && npm publish", "npm test…"),
        ("ls|sh", "ls…"),
        ("ls\nrm -r x", "ls…"),
        ('echo "$(rm -r x)"', "echo…"),
        ("echo hunter", "echo"),
        ("TOKEN=hunter A='b c' B=\"$C d\" ./deploy.sh prod &", "deploy.sh"),
        ("TOKEN=`echo hunter x` curl", None),
        ("TOKEN=$'a\\' hunter x' curl", None),
        ("TOKEN=hunter", None),
        ("$DEPLOY now", None),
        ("# hunter\nls", None),
    ],
)
def test_a_command_is_its_program_and_perhaps_its_subcommand(command, words):
    assert words_for_command(command) == words


@given(
    st.sampled_from(["K={} ls", "K='a {} b' ls", 'K="a {} b" ls', "K=a\\ {} ls", "K=$(a {} b) ls"])
    | st.sampled_from(["curl {}", "git -c {}", "git push {}", "K=${{A:- {} }} ls", "K=(a {} b) ls"]),
    st.text(" ;&|/=\n-a", max_size=6),
)
def test_no_variable_or_argument_is_shown(command, after):
    assert "hunter" not in (words_for_command(command.format("hunter") + after) or "")


@pytest.mark.parametrize(
    ("tool", "given", "words"),
    [
        ("Edit", {"file_path": "C:\\shop\\invoice.py", "new_string": "hunter"}, "Edit invoice.py"),
        ("WebFetch", {"url": "https://me:hunter@docs.test:8/a?key=hunter"}, "docs.test"),
        ("WebFetch", {"url": "http://["}, None),
        ("mcp__github__create_issue", {"url": 1}, "create_issue"),
        ("WebSearch", {"query": "hunter"}, "WebSearch"),
        ("Bash", {"command": ["ls"]}, None),
    ],
)
def test_other_tools_go_by_a_file_a_host_or_their_name(tool, given, words):
    assert words_for_call(tool, Raw(json.dumps(given).encode())) == words
