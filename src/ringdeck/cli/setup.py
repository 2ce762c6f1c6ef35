"""`ringdeck setup` finds the deck, the apps and the agents, and installs the parts that the user wants."""

import logging
import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ringdeck.base.errors import UsageError, UserError, describe
from ringdeck.base.programs import find_program
from ringdeck.cli import offers
from ringdeck.cli.checks.agents import has_codex
from ringdeck.cli.offers import Offer
from ringdeck.cli.questions import ask, ignoring_ctrl_c, require_terminal, say, say_wrapped
from ringdeck.config.file import ConfigFile
from ringdeck.config.values import Config
from ringdeck.install import InstallState, Part, inventory
from ringdeck.install.config import ConfigPart
from ringdeck.install.extension import extension_parts
from ringdeck.install.service import installed_service_launch, service_part
from ringdeck.install.udev import UdevRulePart
from ringdeck.model.decks import DEFAULT_MODEL
from ringdeck.sources.claude.folders import own_claude_dir
from ringdeck.surfaces.hid.finder import DeckSelection
from ringdeck.surfaces.hid.transport import PluggedDeck, plugged_decks

log = logging.getLogger(__name__)


def main(options: Namespace) -> int:
    if both := set(options.with_parts) & set(options.without_parts):
        raise UsageError(f"--with and --without both name {', '.join(sorted(both))}.")
    if not (options.yes or options.dry_run):
        require_terminal()
    file = inventory.config_in_use(options.config)
    config = file.load() if os.path.lexists(file.path) else Config()
    decks = DeckSelection(config.decks).in_order(plugged_decks())
    say(f"Found: {', '.join(_names_of_what_is_here(decks))}.")

    plan = _Plan(options)
    has_plugin, has_service = _offer_plugin_and_service(plan, options)
    needs_udev_rule = sys.platform == "linux" and (has_service or not has_plugin)
    if needs_udev_rule:
        plan.offer_udev_rule()
    _offer_agent_parts(plan, config)
    _offer_config(plan, file, has_service, decks)
    say()
    if options.dry_run:
        say("This was a dry run, so nothing was changed.")
        return int(bool(plan.failed))

    plan.install()
    say()
    say("Next:")
    for step in _next_steps(plan, config, decks, has_plugin, has_service, needs_udev_rule):
        say_wrapped(f"- {step}")
    return int(bool(plan.failed))


class _Plan:
    """A plan collects the answer to each offer, and changes nothing until `install` is called."""

    def __init__(self, options: Namespace) -> None:
        self.accepted: list[Offer] = []  # each with only those parts that are to be written
        self.failed: list[Offer] = []
        self.demanded: list[str] = options.with_parts
        self._refused: list[str] = options.without_parts
        self._asks = not (options.yes or options.dry_run)

    def offer(self, offer: Offer, default: bool) -> bool:
        """Show an offer and take the answer. Return whether its part will be there afterwards."""
        is_demanded = offer.name in self.demanded
        states = [(part, _state_of(part)) for part in self._parts_that_can_work(offer)]
        if not states:
            return False
        is_installed = any(state is not InstallState.ABSENT for _, state in states)
        up_to_date = {InstallState.CURRENT}
        if is_installed and not (default or is_demanded):
            up_to_date.add(InstallState.ABSENT)  # it stays out of the folders that the user left it out of
        if offer.name == offers.SERVICE.name:
            up_to_date.clear()  # its file does not show whether it runs, or runs an earlier release
        due = [part for part, state in states if state not in up_to_date]
        say()
        if not due:
            say(f"{offer.title} is in place.")
            return True
        if offer.name in self._refused:
            say(f"{offer.title} is left {'as it is' if is_installed else 'out'}.")
            return is_installed
        say_wrapped(f"{offer.title} {offer.gives}")
        for part in due:
            say(f"  {'Changes' if os.path.lexists(part.path) else 'Adds'} {part.path}")
        if self._decide("Update it?" if is_installed else "Install it?", offer, default or is_installed):
            self.accepted.append(replace(offer, parts=due))
            return True
        return is_installed

    def offer_udev_rule(self) -> None:
        """Show the rule's commands. They need `sudo`, so only an answer on the terminal runs them."""
        rule = UdevRulePart()
        if rule.status().state is not InstallState.ABSENT:
            return
        say()
        say(f"{offers.UDEV_RULE.title} {offers.UDEV_RULE.gives}")
        for command in rule.install_commands:
            say(f"  {command}")
        if not self._asks:
            say("  Run these? no: only your answer on a terminal runs sudo")
        elif ask("  Run these?", True):
            self.accepted.append(replace(offers.UDEV_RULE, parts=[rule]))

    def pass_over(self, offer: Offer, cause: str) -> None:
        """Note that an offer does not apply here, which is a failure if `--with` named it."""
        if offer.name in self.demanded:
            self._fail(offer, cause)

    def install(self) -> None:
        """Install what was accepted. The service goes last, so that it starts with the rest in place."""
        by_turn = sorted(self.accepted, key=lambda offer: offer.name == offers.SERVICE.name)
        # Ctrl-C still works at sudo's question, so the rule goes first.
        for offer in by_turn:
            if offer.name == offers.UDEV_RULE.name:
                self._install(offer)
        with ignoring_ctrl_c():
            for offer in by_turn:
                if offer.name != offers.UDEV_RULE.name:
                    self._install(offer)

    def _install(self, offer: Offer) -> None:
        for part in offer.parts:
            try:
                part.install()
            except (UserError, OSError) as failure:
                self._fail(offer, describe(failure))
            else:
                say(f"{offer.title} is installed in {part.path}.")

    def _parts_that_can_work(self, offer: Offer) -> Iterator[Part]:
        for part in offer.parts:
            try:
                blocker = part.blocker()
            except UserError:
                blocker = None  # an install will name the cause
            if blocker is None:
                yield part
            elif offer.name in self.demanded:
                self._fail(offer, f"{blocker.cause}. {blocker.fix}")
            elif offer.name not in self._refused:
                say()
                say_wrapped(f"{offer.title} cannot work here: {blocker.cause}. {blocker.fix}")

    def _decide(self, question: str, offer: Offer, default: bool) -> bool:
        is_demanded = offer.name in self.demanded
        if self._asks and not is_demanded:
            return ask(f"  {question}", default)
        answer = default or is_demanded
        say(f"  {question} {'yes' if answer else f'no: `--with {offer.name}` adds it'}")
        return answer

    def _fail(self, offer: Offer, cause: str) -> None:
        log.error("%s was not installed: %s", offer.title, cause)
        self.failed.append(offer)


def _state_of(part: Part) -> InstallState:
    try:
        return part.status().state
    except (UserError, OSError):
        return InstallState.ABSENT  # an install will name the cause


def _has_claude() -> bool:
    return find_program("claude") is not None or os.path.isdir(own_claude_dir())


def _names_of_what_is_here(decks: Sequence[PluggedDeck]) -> Iterator[str]:
    agents = {"Claude Code": _has_claude(), "Codex": has_codex()}
    agents |= {part.title: part.blocker() is None for part in extension_parts().values()}
    yield from [name for name, is_here in agents.items() if is_here] or ["no coding agent"]
    yield from list(map(str, decks)) or ["no Stream Deck"]
    yield from dict.fromkeys(plugin.app_name for plugin in inventory.all_plugins())


def _offer_plugin_and_service(plan: _Plan, options: Namespace) -> tuple[bool, bool]:
    """Offer the two ways to draw, and return which will be there. One that is in use stays the default."""
    named_config = ConfigFile(options.config).named_path
    service = service_part(named_config, installed_service_launch())
    had_service = inventory.is_installed(service)
    plugins = inventory.all_plugins(named_config)
    for plugin in plugins:
        plugin.keep_saved_settings()
    if not plugins:
        cause = "no Stream Deck app was found. Start it once, or use `ringdeck plugin install --into DIR`."
        plan.pass_over(offers.PLUGIN, cause)
    offer = replace(offers.PLUGIN, parts=plugins, next_step=offers.plugin_next_step(plugins))
    has_plugin = plan.offer(offer, default=not had_service)
    if has_plugin and not had_service and offers.SERVICE.name not in plan.demanded:
        return True, False
    return has_plugin, plan.offer(replace(offers.SERVICE, parts=[service]), default=not plugins)


def _offer_agent_parts(plan: _Plan, config: Config) -> None:
    for offer, part_in in offers.CLAUDE_PARTS.values():
        if _has_claude() or config.claude_dirs:
            parts = inventory.claude_parts(part_in, config)
            plan.offer(replace(offer, parts=parts), default=offer is offers.STATUS_LINE)
        else:
            plan.pass_over(offer, "Claude Code was not found.")
    found = [
        [part for part in inventory.all_extensions(agent) if not part.blocker()]
        for agent in extension_parts()
    ]
    for extensions in filter(None, found):
        plan.offer(offers.extension_offer(extensions), default=True)
    if not any(found):
        plan.pass_over(offers.EXTENSIONS, "neither Pi nor OpenCode was found.")


def _offer_config(plan: _Plan, file: ConfigFile, has_service: bool, decks: Sequence[PluggedDeck]) -> None:
    """Offer a config. With the plugin alone, the user places Next and Usage in the app."""
    if has_service:
        part = ConfigPart(file.path, decks[0].model if decks else DEFAULT_MODEL)
        plan.offer(replace(offers.CONFIG_WITH_KEYS, parts=[part]), default=True)
    else:
        plan.offer(replace(offers.CONFIG, parts=[ConfigPart(file.path)]), default=True)


def _next_steps(
    plan: _Plan,
    config: Config,
    decks: Sequence[PluggedDeck],
    has_plugin: bool,
    has_service: bool,
    needs_udev_rule: bool,
) -> Iterator[str]:
    failed = {offer.name for offer in plan.failed}
    if has_service and offers.SERVICE.name not in failed:
        yield (
            "Look at the deck: each session has a key."
            if decks
            else "Plug in a deck: each session gets a key."
        )
    elif not has_plugin:
        yield "Run `ringdeck run`, which draws on the deck until you stop it."
    if needs_udev_rule and not inventory.is_installed(UdevRulePart()):
        yield "If the deck stays dark, run the udev rule's commands above."
    yield from (offer.next_step for offer in plan.accepted if offer.next_step and offer not in plan.failed)
    if has_codex() and not config.codex_daemon:
        yield (
            "Codex's sessions get keys as they are. To see its approvals too, set `codex_daemon = true` in "
            "the config. That puts `ringdeck` into the User-Agent of your Codex requests."
        )
    if failed:
        titles = ", ".join(dict.fromkeys(offer.title.removeprefix("The ") for offer in plan.failed))
        yield f"Mend what failed ({titles}), and run `ringdeck setup` again."
    else:
        yield "If anything looks wrong, run `ringdeck doctor`."
