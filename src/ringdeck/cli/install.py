"""A part's own `install` and `uninstall`, and the steps that `setup` and `uninstall` share with them."""

import logging
from argparse import Namespace
from collections.abc import Sequence

from ringdeck.base.errors import UsageError, UserError
from ringdeck.base.programs import find_program
from ringdeck.cli.checks.agents import has_only_other_agents
from ringdeck.cli.process import log_failure
from ringdeck.cli.questions import say, say_wrapped
from ringdeck.config.file import ConfigFile
from ringdeck.install import record
from ringdeck.install.part import Machine, Part
from ringdeck.install.parts import PARTS, machine_in_use
from ringdeck.install.parts.plugin import PluginPart, installed_plugins
from ringdeck.install.parts.service import ServicePart

log = logging.getLogger(__name__)


def main(options: Namespace) -> int:
    if getattr(options, "print", False):
        _print_service(options)
        return 0
    machine = machine_in_use(options, needs_valid_config=False)
    kind = next(filter(machine.is_about, PARTS))
    if options.action == "install":
        return _install_everywhere(kind, machine)
    outcomes = [
        _uninstall(other, machine) for other in PARTS if other is kind or other.goes_with == kind.name
    ]
    return int(not all(outcomes))


def install_part(part: Part) -> bool:
    """Install a part, say how that went, and return whether it is in."""
    try:
        has_changed = part.install()
    except (UserError, OSError) as failure:
        log_failure(failure, f"{part.title} was not installed: ")
        return False
    say(f"{part.title} is installed in {part.path}." if has_changed else f"Nothing to change in {part.path}.")
    return True


def remove_everywhere(kind: type[Part], parts: Sequence[Part]) -> bool:
    """Remove a part from each folder, though one fails, and return whether it is known to be out of all."""
    is_out = True
    try:
        record.require_readable(kind.record_name)
    except UserError as failure:
        log.error("%s may be in other folders too: %s", kind.title, failure)
        is_out = False
    for part in parts:
        try:
            if part.uninstall():
                say(f"{part.title} is removed from {part.path}. {part.after_removal}".strip())
        except (UserError, OSError) as failure:
            log_failure(failure, f"{part.title} was not removed: ")
            is_out = False
    return is_out


def _install_everywhere(kind: type[Part], machine: Machine) -> int:
    parts = [part for part in kind.everywhere(machine) if part.applies()]
    if not parts:
        raise UserError(kind.not_found)
    if kind.needs_valid_config:
        ConfigFile(machine.options.config).load()
    if kind.name in ("plugin", "service") and not (find_program("claude") or has_only_other_agents()):
        log.warning("`claude` is not on this shell's PATH, so the %s will not find it either.", kind.name)
    installed = [part for part in parts if install_part(part)]
    if installed:
        record.remember_choice(kind.name, is_wanted=True)
    blockers = [part.blocker() for part in installed]
    for blocker in filter(None, blockers):
        log.warning("%s cannot work yet: %s. %s", kind.title, blocker.cause, blocker.fix)
    if None in blockers:
        say_wrapped(f"{kind.title} {parts[0].gives}")
        say_wrapped(f"{kind.first_step} {kind.next_step}".strip())
    return int(installed != parts)


def _uninstall(kind: type[Part], machine: Machine) -> bool:
    parts = kind.everywhere(machine)
    paths = [part.path for part in parts]
    elsewhere = [one for one in installed_plugins() if kind is PluginPart and one.path not in paths]
    if any(part.is_installed() for part in parts):
        record.remember_choice(kind.name, is_wanted=False)
    elif machine.is_about(kind) and not elsewhere:
        say(f"{kind.title} is not installed.")
    is_out = remove_everywhere(kind, parts)
    for part in parts:
        for path in part.leftovers():
            say(f"Left {path}, which holds something of yours.")
    for other in elsewhere:
        say(f"The plugin is still in {other.folder}. `ringdeck plugin uninstall` removes it.")
    return is_out


def _print_service(options: Namespace) -> None:
    if options.action != "install":
        raise UsageError("--print goes with `service install`")
    service = ServicePart.everywhere(Machine(options))[0]
    print(service.content().decode(service.encoding, errors="replace"), end="")
