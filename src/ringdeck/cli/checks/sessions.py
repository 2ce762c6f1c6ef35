"""The check that `claude` answers, and that each session and remote can be read."""

import shlex
import time
from collections.abc import Iterator

from msgspec.structs import replace

from ringdeck.base.errors import UserError
from ringdeck.cli.checks import HUNG, Finding, who_is
from ringdeck.config.values import Config, Remote
from ringdeck.gauge.models import built_in_table, release
from ringdeck.gauge.resolver import resolve
from ringdeck.gauge.sizes import short_size, tokens_of_window
from ringdeck.model.reading import Note, Reading, WindowSource
from ringdeck.model.report import ProblemKind, Report
from ringdeck.sources.claude.followers import SessionResult
from ringdeck.sources.claude.sessions.agents import NotInstalled, find_claude
from ringdeck.sources.monitor import Monitor

_REPORT_IT = "This is a fault in ringdeck. `ringdeck doctor --debug` shows where."
_FOLDER_FIXES = {
    ProblemKind.MISSING_FOLDER: "Correct it in the config, or take it out.",
    ProblemKind.NO_LISTING: "Run `claude agents --json` to see why.",
    ProblemKind.UNREADABLE_ROWS: "Update ringdeck.",
    ProblemKind.UNREADABLE: "Mend its permissions, or restart that session.",
    ProblemKind.IGNORED: "Delete it and run `ringdeck calibrate`.",
    ProblemKind.NOT_ANSWERING: HUNG,
    ProblemKind.TOO_MANY: "End some sessions.",
}
_ROUTES = {WindowSource.AGENT: "the mod", WindowSource.STATUSLINE: "the status line"}
_SESSION_FIXES = {
    ProblemKind.NO_READING: "If the file is there, mend its permissions. Then send that session a prompt.",
    ProblemKind.IGNORED: "Mend that file, or its permissions.",
    ProblemKind.NOT_ANSWERING: HUNG,
}


def check_claude() -> Iterator[Finding]:
    try:
        program, version = find_claude()
    except NotInstalled as failure:
        yield Finding("FAIL", str(failure), "Install Claude Code, or add its folder to PATH.")
        return
    except UserError as failure:
        yield Finding("FAIL", str(failure), "Update or reinstall Claude Code.")
        return
    yield Finding("ok", f"Claude Code {version} at {program}")


def check_sessions(monitor: Monitor, config: Config) -> Iterator[Finding]:
    """Check each config folder, session and remote of a monitor whose report is complete."""
    folders = {path: folder.details for path, folder in monitor.folders.items()}
    for problem in dict.fromkeys(problem for details in folders.values() for problem in details.problems):
        if problem.kind is not ProblemKind.NO_CLAUDE:  # check_claude has said so
            yield Finding("FAIL", str(problem), _FOLDER_FIXES.get(problem.kind, _REPORT_IT))
    for path, details in folders.items():
        is_missing = any(problem.kind is ProblemKind.MISSING_FOLDER for problem in details.problems)
        if details.sessions and not is_missing:
            yield Finding("ok", f"{path}: sessions listed: {len(details.sessions.admitted)}")
        for result in details.results:
            yield from _check_session_reading(result, config)
    for remote, connection in monitor.remotes.items():
        yield from _check_remote(remote, connection.report(time.monotonic()))


def _check_remote(remote: Remote, report: Report) -> Iterator[Finding]:
    for problem in report.problems:
        if problem.kind is ProblemKind.REMOTE_DOWN:
            trial = shlex.join([*(remote.via or ["ssh", remote.host]), "true"])
            fix = f"Check that `{trial}` runs without asking anything, and that ringdeck is installed there."
            yield Finding("FAIL", f"{remote.host}: {problem.cause}", fix)
            return
    yield Finding("ok", f"{remote.host}: connected; sessions listed: {len(report.sessions)}")
    for problem in report.problems:
        yield Finding("warn", str(problem), "Run `ringdeck doctor` on that machine.")


def _check_session_reading(result: SessionResult, config: Config) -> Iterator[Finding]:
    who = who_is(result.session)
    for problem in result.problems:
        yield Finding("FAIL", f"{who}: {problem}", _SESSION_FIXES.get(problem.kind, _REPORT_IT))
    if result.session.reading.note != Note.NOT_ANSWERING:
        yield _check_transcript(who, result)
        yield _check_number(who, result, config.apply_window(result.session).reading)


def _check_transcript(who: str, result: SessionResult) -> Finding:
    entry = result.inputs.entry
    if result.transcript:
        return Finding("ok", f"{who}: transcript {result.transcript}")
    if result.session.reading.tokens_used is not None:
        return Finding("ok", f"{who}: no transcript, but Claude Code tells its number")
    if entry.is_interactive and entry.prompted_at:
        fix = (
            "If it was deleted, the next prompt writes a new one. "
            "If this session saves none, run `ringdeck setup`, then /reload-plugins there."
        )
        return Finding("FAIL", f"{who}: it has been prompted, but its transcript was not found", fix)
    return Finding("ok", f"{who}: no transcript yet, as before a session's first prompt")


def _check_number(who: str, result: SessionResult, shown: Reading) -> Finding:
    """Say where a session's number comes from, before any rule or variable sizes it."""
    evidence = replace(result.evidence, switches=replace(result.evidence.switches, override=None))
    own = resolve(evidence, result.inputs.calibrated)
    text = f"{who}: {reading_in_words(own)}, from {_ROUTES.get(own.window_source, 'its files')}"
    verified = built_in_table().verified_on
    if shown.window_source is WindowSource.DEFAULT and shown.tokens_used is not None:
        return Finding("warn", text, shown.note)
    if shown.window_source is WindowSource.MODEL_TABLE and release(evidence.version) > release(verified):
        doubt = f"its Claude Code is newer than ringdeck's list of context windows, checked on {verified}"
        return Finding("warn", f"{text}, but {doubt}", "Run `ringdeck setup` or `ringdeck calibrate`.")
    return Finding("ok", text)


def reading_in_words(reading: Reading) -> str:
    if reading.tokens_used is None:
        return "no reading"
    if reading.window_source is WindowSource.DEFAULT:
        return f"{short_size(reading.tokens_used)} of an unknown window"
    return f"{reading.pct_used}% ({tokens_of_window(reading)})"
