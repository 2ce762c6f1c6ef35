import pytest

from ringdeck.sources.codex.processes import CodexProcess
from ringdeck.sources.codex.terminals import Terminal, terminals_in_daemon

# The threads' folders, the pids that the daemon told, the terminals' folders, and thread a's terminal.
CASES = {
    "the one in its folder": ({"a": "/a", "b": "/b"}, {}, {1: "/a", 2: "/b"}, Terminal(1)),
    "two in its folder": ({"a": "/a", "b": "/a"}, {}, {1: "/a", 2: "/a"}, Terminal()),
    "after /new": ({"a": "/a", "b": None}, {}, {1: "/a"}, Terminal(1, is_shared=True)),
    "after /fork": ({"a": "/a", "b": "/a"}, {}, {1: "/a", 2: "/c"}, Terminal(1, is_shared=True)),
    "closed": ({"a": "/a", "b": "/b"}, {}, {2: "/b"}, Terminal(is_closed=True)),
    "perhaps started with -C": ({"a": "/a"}, {}, {2: "/elsewhere"}, Terminal()),
    "told": ({"a": "/a", "b": "/a"}, {"a": 2, "b": 1}, {1: "/a", 2: "/a"}, Terminal(2)),
    "told, after /new": ({"a": "/a", "b": None}, {"a": 1, "b": 1}, {1: "/a"}, Terminal(1, is_shared=True)),
    "told, and closed": ({"a": "/a", "b": "/a"}, {"a": 9, "b": 1}, {1: "/a"}, Terminal(is_closed=True)),
    "told, closed, perhaps joined": ({"a": "/a"}, {"a": 0}, {1: "/a"}, Terminal(1, is_shared=True)),
}


@pytest.mark.parametrize("case", CASES)
def test_a_threads_terminal_is_sure_only_where_it_can_show_no_other(case):
    folders, told, terminals, expected = CASES[case]
    running = tuple(CodexProcess(pid, 0, cwd, None, {}) for pid, cwd in terminals.items())
    assert terminals_in_daemon(folders, told, running)["a"] == expected
