"""Whether `claude` answers, and each session and link can be read."""

from collections.abc import Iterator

from msgspec.structs import replace

from ringdeck.base.errors import Failure
from ringdeck.cli.checks.finding import Finding, who_is
from ringdeck.gauge.ids import release
from ringdeck.gauge.resolver import resolve
from ringdeck.gauge.sizes import short_size, tokens_of_window
from ringdeck.gauge.table import Table, built_in
from ringdeck.model.problems import ProblemKind
from ringdeck.model.reading import Reading, WindowSource
from ringdeck.sources.claude.local import LocalSessions
from ringdeck.sources.claude.sessions.agents import NotInstalled, find_claude
from ringdeck.sources.claude.tracker import Tracker
from ringdeck.sources.monitor import Monitor


def check_claude() -> Iterator[Finding]:
    try:
        program, version = find_claude()
    except NotInstalled as failure:
        yield Finding("FAIL", str(failure), "Install Claude Code, or add its folder to PATH.")
        return
    except Failure as failure:
        yield Finding("FAIL", str(failure), "Update or reinstall Claude Code.")
        return
    yield Finding("ok", f"Claude Code {version} at {program}")
    verified = built_in().verified_on
    if release(version) > release(verified):
        fix = "Run `ringdeck statusline install` or `ringdeck calibrate`, or update ringdeck."
        yield Finding(
            "warn", f"Claude Code is newer than the model table, which was verified on {verified}", fix
        )
    else:
        yield Finding("ok", f"the model table was verified on {verified}")


def check_sessions(monitor: Monitor) -> Iterator[Finding]:
    if error := monitor.calibrated.error:
        yield Finding(
            "FAIL", f"{monitor.calibrated.path}: {error}", "Delete it and run `ringdeck calibrate`."
        )
    for folder in monitor.folders.values():
        yield from _check_folder(folder)
        for tracker, session in folder.sessions.items():
            who = who_is(session)
            yield from _check_files(who, tracker)
            yield _compare_routes(who, tracker, monitor.calibrated.value, session.reading)
    for remote, link in monitor.links.items():
        if link.failure:
            fix = f"Check that `{' '.join(remote.via or ['ssh', remote.host])} true` runs with no prompt, "
            yield Finding(
                "FAIL", f"{remote.host}: {link.failure}", fix + "and that ringdeck is installed there."
            )
            continue
        yield Finding("ok", f"{remote.host}: connected; sessions listed: {len(link.report.sessions)}")
        for problem in link.report.problems:
            yield Finding("warn", str(problem), "Run `ringdeck doctor` on that machine.")


def _check_folder(folder: LocalSessions) -> Iterator[Finding]:
    roster = folder.roster
    for problem in roster.problems:
        if problem in roster.registry.problems:
            yield Finding("FAIL", str(problem), "Mend its permissions, or restart that session.")
        elif problem.kind is not ProblemKind.NO_CLAUDE:  # otherwise that has been said
            yield Finding(
                "FAIL", str(problem), "Check `claude_dirs`, and run `claude agents --json` to see why."
            )
    yield Finding("ok", f"{roster.claude_dir}: sessions listed: {len(roster.entries)}")


def _check_files(who: str, tracker: Tracker) -> Iterator[Finding]:
    for problem in tracker.problems:
        yield Finding("FAIL", f"{who}: {problem}", "Mend that file, or its permissions.")
    if tracker.path:
        yield Finding("ok", f"{who}: transcript {tracker.path}")
    elif tracker.entry.is_interactive and (tracker.entry.prompted_at or tracker.evidence().snapshot):
        fix = "If it was deleted, the next prompt writes a new one. Sessions that save none cannot be read."
        yield Finding("FAIL", f"{who}: it has been prompted, but its transcript was not found", fix)
    else:
        yield Finding("warn", f"{who}: no transcript", "There is none before a session's first prompt.")


def _compare_routes(who: str, tracker: Tracker, calibrated: Table | None, shown: Reading) -> Finding:
    """Both against Claude Code's own window, whatever an override or a rule makes the key show."""
    evidence = tracker.evidence()
    evidence = replace(evidence, switches=replace(evidence.switches, override=None))
    files, live = resolve(replace(evidence, snapshot=None), calibrated), resolve(evidence, calibrated)
    has_live = live.window_source is WindowSource.STATUSLINE
    text = f"{who}: files {_figure(files)} | status line {_figure(live) if has_live else 'none'}"
    if has_live and files.window_source is not WindowSource.DEFAULT and files.pct_used != live.pct_used:
        fix = (
            "The status line is right, and outranks the files. After /rewind, a resume or a model change, "
            "the next reply settles it; if it does not, run `ringdeck calibrate`."
        )
        return Finding("FAIL", f"{text}: the two routes disagree", fix)
    if shown.window_source is WindowSource.DEFAULT and shown.tokens_used is not None:
        return Finding("warn", text, shown.note)
    return Finding("ok", text)


def _figure(reading: Reading) -> str:
    if reading.tokens_used is None:
        return "no reading"
    if reading.window_source is WindowSource.DEFAULT:
        return f"{short_size(reading.tokens_used)} of an unknown window"
    return f"{reading.pct_used}% ({tokens_of_window(reading)})"
