"""`ringdeck setup` finds the deck, the apps and the agents, and installs the parts that the user wants."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ringdeck.base.errors import UsageError
from ringdeck.base.programs import find_program
from ringdeck.cli import offers
from ringdeck.cli.checks.agents import has_codex
from ringdeck.cli.plan import Plan
from ringdeck.cli.questions import require_terminal, say, say_wrapped
from ringdeck.config.file import ConfigFile
from ringdeck.config.values import Config
from ringdeck.install import inventory
from ringdeck.install.config import ConfigPart
from ringdeck.install.extension import extension_parts
from ringdeck.install.plugin import OPENDECK_NAMES
from ringdeck.install.service import installed_service_launch, service_part
from ringdeck.install.udev import UdevRulePart
from ringdeck.model.decks import DEFAULT_MODEL
from ringdeck.sources.claude.folders import own_claude_dir
from ringdeck.surfaces.hid.finder import DeckSelection
from ringdeck.surfaces.hid.transport import PluggedDeck, plugged_decks


def main(options: Namespace) -> int:
    if both := set(options.with_parts) & set(options.without_parts):
        raise UsageError(f"--with and --without both name {', '.join(sorted(both))}.")
    if not (options.yes or options.dry_run):
        require_terminal()
    file = inventory.config_in_use(options.config)
    config = file.load() if os.path.lexists(file.path) else Config()
    decks = DeckSelection(config.decks).in_order(plugged_decks())
    say(f"Found: {', '.join(_names_of_what_is_here(decks))}.")

    plan = Plan(options)
    _offer_plugin_and_service(plan, options)
    if _needs_udev_rule(plan):
        plan.offer_udev_rule()
    _offer_claude_parts(plan, config)
    _offer_extensions(plan)
    _offer_config(plan, file, decks)
    say()
    if options.dry_run:
        say("This was a dry run, so nothing was changed.")
        return int(bool(plan.failed))

    plan.install()
    say()
    say("Next:")
    for step in _next_steps(plan, config, decks):
        say_wrapped(f"- {step}")
    return int(bool(plan.failed))


def _has_claude() -> bool:
    return find_program("claude") is not None or os.path.isdir(own_claude_dir())


def _names_of_what_is_here(decks: Sequence[PluggedDeck]) -> Iterator[str]:
    agents = {"Claude Code": _has_claude(), "Codex": has_codex()}
    agents |= {part.title: part.blocker() is None for part in extension_parts().values()}
    yield from [name for name, is_here in agents.items() if is_here] or ["no coding agent"]
    yield from list(map(str, decks)) or ["no Stream Deck"]
    yield from dict.fromkeys(plugin.app_name for plugin in inventory.all_plugins())


def _offer_plugin_and_service(plan: Plan, options: Namespace) -> None:
    """Offer the two ways to draw on a deck. One that is in use stays the default."""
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
    plan.offer(offer, default=not had_service)
    if had_service or offers.SERVICE.name in plan.demanded or not plan.has(offers.PLUGIN):
        plan.offer(replace(offers.SERVICE, parts=[service]), default=not plugins)


def _needs_udev_rule(plan: Plan) -> bool:
    """Say whether the rule is missing, and ringdeck will open the deck itself."""
    opens_deck = plan.has(offers.SERVICE) or not plan.has(offers.PLUGIN)
    return sys.platform == "linux" and opens_deck and not inventory.is_installed(UdevRulePart())


def _offer_claude_parts(plan: Plan, config: Config) -> None:
    apps = [plugin.app_name for plugin in inventory.all_plugins()]
    only_opendeck = (
        plan.has(offers.PLUGIN) and not plan.has(offers.SERVICE) and set(apps) <= set(OPENDECK_NAMES)
    )
    for offer, part_in in offers.CLAUDE_PARTS.values():
        if not (_has_claude() or config.claude_dirs):
            plan.pass_over(offer, "Claude Code was not found.")
            continue
        offer = replace(offer, parts=inventory.claude_parts(part_in, config))
        is_status_line = offer.name == offers.STATUS_LINE.name
        if only_opendeck and not is_status_line:
            say()
            say(f"{offer.title} does nothing under OpenDeck, which lets other programs press its keys.")
            if offer.name not in plan.demanded and not any(map(inventory.is_installed, offer.parts)):
                continue
            offer = replace(offer, next_step="")
        plan.offer(offer, default=is_status_line)


def _offer_extensions(plan: Plan) -> None:
    found = [
        [part for part in inventory.all_extensions(agent) if not part.blocker()]
        for agent in extension_parts()
    ]
    for extensions in filter(None, found):
        plan.offer(offers.extension_offer(extensions), default=True)
    if not any(found):
        plan.pass_over(offers.EXTENSIONS, "neither Pi nor OpenCode was found.")


def _offer_config(plan: Plan, file: ConfigFile, decks: Sequence[PluggedDeck]) -> None:
    """Offer a config. With the plugin alone, the user places Next and Usage in the app."""
    if plan.has(offers.SERVICE):
        part = ConfigPart(file.path, decks[0].model if decks else DEFAULT_MODEL)
        plan.offer(replace(offers.CONFIG_WITH_KEYS, parts=[part]), default=True)
    else:
        plan.offer(replace(offers.CONFIG, parts=[ConfigPart(file.path)]), default=True)


def _next_steps(plan: Plan, config: Config, decks: Sequence[PluggedDeck]) -> Iterator[str]:
    if plan.has(offers.SERVICE) and decks:
        yield "Look at the deck: each session has a key."
    elif plan.has(offers.SERVICE):
        yield "Plug in a deck: each session gets a key."
    elif not plan.has(offers.PLUGIN):
        yield "Run `ringdeck run`, which draws on the deck until you stop it."
    if _needs_udev_rule(plan):
        yield "If the deck stays dark, run the udev rule's commands above."
    yield from (offer.next_step for offer in plan.accepted if offer.next_step and offer not in plan.failed)
    if has_codex() and not config.codex_daemon:
        yield (
            "Codex's sessions get keys as they are. To see its approvals too, set `codex_daemon = true` in "
            "the config. That puts `ringdeck` into the User-Agent of your Codex requests."
        )
    if plan.failed:
        titles = ", ".join(dict.fromkeys(offer.title.removeprefix("The ") for offer in plan.failed))
        yield f"Mend what failed ({titles}), and run `ringdeck setup` again."
    else:
        yield "If anything looks wrong, run `ringdeck doctor`."
