"""This runs `install` and `uninstall` of each command that stands for a part."""

import logging
import os
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from ringdeck.base.errors import UsageError, UserError
from ringdeck.base.programs import find_program
from ringdeck.base.text import plain
from ringdeck.cli import offers
from ringdeck.cli.checks.agents import has_only_other_agents
from ringdeck.cli.offers import Offer
from ringdeck.cli.process import log_failure
from ringdeck.cli.questions import say_wrapped
from ringdeck.config.file import ConfigError, ConfigFile
from ringdeck.install import Part
from ringdeck.install.extension import ExtensionPart, extension_parts
from ringdeck.install.inventory import all_plugins
from ringdeck.install.plugin import PluginPart, installed_plugin_folders, known_apps
from ringdeck.install.service import service_part
from ringdeck.sources.claude.folders import claude_dirs
from ringdeck.surfaces.plugin.manifest import FOLDER_NAME

log = logging.getLogger(__name__)


def main(options: Namespace) -> int:
    file = ConfigFile(options.config)
    installing = options.action == "install"
    if options.command in offers.CLAUDE_PARTS:
        return _change_every_claude_dir(*offers.CLAUDE_PARTS[options.command], file, installing)
    if options.command == "extension":
        _change_extension(extension_parts()[options.agent], installing)
    elif options.command == "service":
        _change_service(file, installing, only_print=options.print)
    elif installing:
        _install_plugins(_plugins_to_change(options, file), file)
    else:
        _uninstall_plugins(_plugins_to_change(options, file))
    return 0


def _change_every_claude_dir(
    offer: Offer, part_in: Callable[[Path], Part], file: ConfigFile, installing: bool
) -> int:
    """Install or uninstall a part in each config folder, though one fails, and return the exit code."""
    config = file.load() if installing else file.load_or_defaults()
    done = "Installed in" if installing else f"{offer.title} is removed from"
    exit_code = 0
    can_run = False
    for claude_dir in claude_dirs(config.claude_dirs):
        part = part_in(claude_dir)
        try:
            changed = part.install() if installing else part.uninstall()
        except UserError as failure:
            exit_code = log_failure(failure)
            continue
        if installing and (blocker := part.blocker()):
            log.warning(
                "%s, so Claude Code will not run %s. %s", blocker.cause, offer.title.lower(), blocker.fix
            )
        else:
            can_run = installing
        print(plain(f"{done} {part.path}." if changed else f"Nothing to change in {claude_dir}."))
    if can_run:
        say_wrapped(f"{offer.title} {offer.gives}")
        say_wrapped(offer.next_step)
    return exit_code


def _change_extension(part: ExtensionPart, installing: bool) -> None:
    if installing and (blocker := part.blocker()):
        log.warning("%s. The extension will wait for it.", blocker.cause)
    has_changed = part.install() if installing else part.uninstall()
    if has_changed:
        done = "Installed" if installing else "Removed"
        print(plain(f"{done} {part.path}. That applies from the next start of {part.title}."))
    else:
        print(plain(f"Nothing to change in {part.path.parent}."))


def _change_service(file: ConfigFile, installing: bool, only_print: bool) -> None:
    if only_print and not installing:
        raise UsageError("--print goes with `service install`")
    service = service_part(file.named_path)
    if only_print:
        print(service.content.decode(service.encoding, errors="replace"), end="")
    elif installing:
        file.load()  # a broken config would only have the service restart for ever
        _warn_if_claude_is_missing("service")
        service.install()
        print(plain(f"Installed and started {service.path}. Its log: {service.log}"))
        print("Each session now gets a key on the deck. If the deck stays dark, run `ringdeck doctor`.")
    elif service.uninstall():
        print(plain(f"Removed {service.path}."))
    else:
        print("The service is not installed.")


def _plugins_to_change(options: Namespace, file: ConfigFile) -> list[PluginPart]:
    """Return the plugin in the folder named by `--into`, or else in each app and wherever it is."""
    if options.into == "":
        raise UsageError("--into needs the folder in which the app keeps its plugins.")
    if not options.into:
        return all_plugins(file.named_path, options.debug)
    folder = Path(os.path.abspath(os.path.expanduser(options.into)))
    plugins = folder.parent if folder.name == FOLDER_NAME else folder
    return [PluginPart(plugins, config=file.named_path, debug=options.debug)]


def _install_plugins(plugins: list[PluginPart], file: ConfigFile) -> None:
    if not plugins:
        places = " or ".join(str(folder.parent) for folder in known_apps())
        raise UserError(
            f"found neither Elgato's Stream Deck app nor OpenDeck: there is no {places}. Start the app once, "
            "or name its plugin folder with --into DIR. With no such app, use `ringdeck run`."
        )
    for plugin in plugins:
        plugin.install()
        print(plain(f"Installed {plugin.path}."))
    say_wrapped(offers.plugin_next_step(plugins))
    _warn_if_claude_is_missing("plugin")
    try:
        file.load()
    except ConfigError as error:
        log.warning("The keys will show a config error until this is mended. %s", error)


def _uninstall_plugins(plugins: list[PluginPart]) -> None:
    has_removed = False
    for plugin in plugins:
        if plugin.uninstall():
            print(plain(f"Removed {plugin.path}. Quit {plugin.app_name} and start it again."))
            has_removed = True
    others = installed_plugin_folders()
    for folder in others:
        print(plain(f"The plugin is still in {folder.parent}. `ringdeck plugin uninstall` removes it."))
    if not has_removed and not others:
        print("The plugin is not installed.")


def _warn_if_claude_is_missing(part_name: str) -> None:
    if find_program("claude") is None and not has_only_other_agents():
        log.warning("`claude` is not on this shell's PATH, so the %s will not find it either.", part_name)
