import re

from msgspec.structs import replace
from rich.console import Console

from ringdeck.board.text.describe import SpanFormatter
from ringdeck.board.text.names import Namer
from ringdeck.cli.table import table_of
from ringdeck.config.values import Config
from ringdeck.model.report import Allowance, Report, Usage
from ringdeck.model.session import ErrorKind, Need, NeedReason, State, WaitingFor
from tests.harness.values import session

NOW = 1_800_000_000
DONE = Need(NeedReason.FINISHED, NOW - 720)


def rows(report, most_rows=None, width=200):
    console = Console(width=width)
    with console.capture() as printed:
        console.print(table_of(report, Config(), Namer(), SpanFormatter(NOW), (width, most_rows)))
    return [re.sub(" +", " ", line).strip() for line in printed.get().splitlines()]


def test_it_says_why_and_for_how_long():
    sessions = (
        session(1, state=State.WAITING, waiting_for=WaitingFor.PERMISSION, since=NOW - 240),
        session(2, state=State.ERROR, error=ErrorKind.RATE_LIMIT, since=NOW - 3600),
        session(3, need=DONE),
        session(4, finished_at=NOW - 720, seen=True),
        session(5, state=State.WORKING, since=NOW - 300),
    )
    said = [row.partition(" █")[0] for row in rows(Report(sessions))[1:]]
    assert said == [
        "s1 waiting allow? 4m",
        "s2 error limit 1h ago",
        "s3 idle done 12m",
        "s4 idle",
        "s5 working 5m",
    ]


def test_plan_usage_is_under_it_even_with_no_session():
    fresh = Usage("/a", NOW, Allowance(42, NOW + 4800, NOW), None)
    older = Usage("/b", NOW - 1800, Allowance(99, NOW - 1, NOW), Allowance(31, NOW + 90_000, NOW - 1800))
    assert rows(Report(usage=(fresh,))) == ["Plan usage: 5 h 42%, resets in 1h20"]
    assert rows(Report(usage=(fresh, older)))[1] == "Plan usage of /b: 7 d 31%, resets in 1d 1h, seen 30m ago"


def test_a_narrow_terminal_keeps_the_name_the_cause_and_the_percentage():
    report = Report((session(1, "shop-fix-login-redirect", need=DONE),))
    assert rows(report, width=80)[1] == "shop-fix-login-redirect idle done 12m 35% 138k / 400k Opus 5.6"
    assert rows(report, width=50)[1] == "shop-fix-login-redirect idle done 12m 35%"


def test_rows_beyond_the_terminal_are_counted():
    assert rows(Report(tuple(map(session, range(1, 11)))), most_rows=3)[4:] == ["and 7 more"]


def test_status_tells_twins_apart_as_the_keys_do(world):
    for parent, branch in (("a", "main"), ("b", "hotfix")):
        folder = world.home / "work" / parent / "shop"
        world.write(folder / ".git/HEAD", f"ref: refs/heads/{branch}\n")
        world.add(f"{parent}/shop")
    assert re.findall(r"^shop\S*", world.ringdeck("status").stdout, re.MULTILINE)[:2] == [
        "shop:main",
        "shop:hotfix",
    ]


def test_the_cache_has_a_column_once_any_session_tells_of_it():
    def cached(pid, expires_at):
        return replace(session(pid), reading=replace(session(pid).reading, cache_expires_at=expires_at))

    assert "cache" not in rows(Report((session(1),)))[0]
    heading, warm, cold = rows(Report((cached(1, NOW + 42 * 60), cached(2, NOW))))
    assert ("tokens cache model" in heading, "400k 42m Opus" in warm, "400k cold Opus" in cold) == (True,) * 3
