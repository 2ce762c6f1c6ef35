"""`ringdeck setup` finds the deck, the apps and the agents, and installs the parts that the user wants."""

from argparse import Namespace
from collections.abc import Iterator

from ringdeck.base.errors import UsageError
from ringdeck.cli.checks.agents import has_codex
from ringdeck.cli.plan import Plan
from ringdeck.cli.questions import require_terminal, say, say_wrapped
from ringdeck.install.apps import found_apps
from ringdeck.install.claude import has_claude
from ringdeck.install.part import Machine
from ringdeck.install.parts import PARTS, machine_in_use
from ringdeck.install.parts.extensions import EXTENSIONS


def main(options: Namespace) -> int:
    if both := set(options.with_parts) & set(options.without_parts):
        raise UsageError(f"--with and --without both name {', '.join(sorted(both))}.")
    if not (options.yes or options.dry_run):
        require_terminal()
    machine = machine_in_use(options, needs_valid_config=True)
    say(f"Found: {', '.join(_names_of_what_is_here(machine))}.")
    plan = Plan(machine)
    for kind in PARTS:
        plan.ask_about(kind)
    say()
    if options.dry_run:
        say("This was a dry run, so nothing was changed.")
    else:
        plan.carry_out()
        say()
        say("Next:")
        for step in filter(None, dict.fromkeys(_next_steps(plan, machine))):
            say_wrapped(f"- {step}")
    return int(bool(plan.failed))


def _names_of_what_is_here(machine: Machine) -> Iterator[str]:
    agents = {"Claude Code": has_claude(), "Codex": has_codex()}
    agents |= {kind.agent: kind.is_agent_here() for kind in EXTENSIONS}
    yield from [name for name, is_here in agents.items() if is_here] or ["no coding agent"]
    yield from list(map(str, machine.decks)) or ["no Stream Deck"]
    yield from found_apps().values()


def _next_steps(plan: Plan, machine: Machine) -> Iterator[str]:
    if machine.present.isdisjoint(("plugin", "service")):
        yield "Run `ringdeck run`, which draws on the deck until you stop it."
    for part in plan.accepted:
        if type(part) not in plan.failed and not part.why_needless():
            yield from (part.first_step, part.next_step)
    if has_codex() and not machine.config.codex_daemon:
        yield (
            "Codex's sessions get keys as they are. To see its approvals too, set `codex_daemon = true` in "
            "the config. That puts `ringdeck` into the User-Agent of your Codex requests."
        )
    if plan.failed:
        titles = ", ".join(dict.fromkeys(kind.title.removeprefix("The ") for kind in plan.failed))
        yield f"Mend what failed ({titles}), and run `ringdeck setup` again."
    else:
        yield "If anything looks wrong, run `ringdeck doctor`."
