"""The check of each part, in each folder. One that cannot run fails, and one that is outdated warns."""

from collections.abc import Iterator
from pathlib import Path

from ringdeck.base.errors import UserError, describe
from ringdeck.cli.checks import Finding, check_with_timeout, local_projects
from ringdeck.install import record
from ringdeck.install.part import Blocker, Machine, Part, PartState
from ringdeck.install.parts import PARTS
from ringdeck.model.report import Report


def check_parts(report: Report, machine: Machine) -> Iterator[Finding]:
    """Check every part, and add to the machine's `present` those that can run."""
    for kind in PARTS:
        for part in kind.everywhere(machine):
            running: list[Part] = []
            yield from check_with_timeout(part.folder, _check_part(part, running), part.check_timeout)
            if running:
                machine.present.add(part.name)
                for project in local_projects(report):
                    yield from check_with_timeout(project, _check_project(part, project))


def _check_part(part: Part, running: list[Part]) -> Iterator[Finding]:
    """Check a part in one folder, and add it to `running` if it is installed and nothing stops it."""
    title = _in_a_sentence(part.title)
    is_missed = bool(part.lack) and part.is_usual and part.is_default() and not record.was_declined(part.name)
    try:
        status, blocker = part.status(), part.blocker()
    except (UserError, OSError) as error:
        yield Finding("FAIL" if is_missed else "warn", f"cannot check {title}: {describe(error)}", "Mend it.")
        return
    if status.state is PartState.ABSENT:
        absent = f"{title} is not installed in {part.folder}"
        if is_missed and blocker:
            yield Finding("warn", f"{title} cannot run: {blocker.cause}", blocker.fix)
        elif is_missed:
            yield Finding("warn", f"{absent}, so {part.lack}", f"Run `{part.install_command}`.")
        elif part.is_usual and not blocker:
            why = part.why_needless()
            yield Finding("ok", f"{title} {why}" if why else f"{absent}; `{part.install_command}` adds it")
    elif blocker:
        yield Finding("FAIL", f"{title} cannot run: {blocker.cause}", blocker.fix)
    elif status.fault:
        fix = f"Run `ringdeck setup`, or `{part.install_command}` again."
        is_broken = status.state is PartState.BROKEN
        yield Finding("FAIL" if is_broken else "warn", f"{title} in {part.path} {status.fault}", fix)
    else:
        running.append(part)
        yield Finding("ok", f"{title} is installed in {part.path}")
        for remark in part.remarks():
            yield Finding("warn", *remark) if isinstance(remark, Blocker) else Finding("ok", remark)


def _check_project(part: Part, project: Path) -> Iterator[Finding]:
    if blocker := part.blocker_in(project):
        yield Finding(
            "warn", f"{_in_a_sentence(part.title)} does not run in {project}: {blocker.cause}", blocker.fix
        )


def _in_a_sentence(title: str) -> str:
    return title[0].lower() + title[1:]
