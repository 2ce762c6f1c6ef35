"""This says what each part gives a user, and what to do once it is installed."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from ringdeck.install import Part
from ringdeck.install.extension import ExtensionPart
from ringdeck.install.hook import HookPart
from ringdeck.install.mod import ModPart
from ringdeck.install.plugin import PluginPart
from ringdeck.install.statusline import StatusLinePart


class Offer(Struct, frozen=True):
    """An offer is a part as a user meets it: with one name and one question, in however many folders."""

    name: str  # as `--with` takes it
    title: str
    gives: str
    next_step: str = ""
    after_removal: str = ""
    parts: Sequence[Part] = ()


PLUGIN = Offer(
    "plugin",
    "The plugin",
    "puts ringdeck's keys among your others, in your Stream Deck app.",
    after_removal="Restart the app. Until then it may write new state, which a second uninstall removes.",
)
SERVICE = Offer(
    "service", "The service", "draws your sessions on the whole deck, from now and at each login."
)
UDEV_RULE = Offer(
    "udev", "The udev rule", "lets your user open a Stream Deck. If yours works without it, say no."
)
STATUS_LINE = Offer(
    "statusline",
    "The status line",
    "tells ringdeck how full Claude Code itself says the context is, and your plan's usage. "
    "A status line of your own keeps working. If you have none, this one hides Claude Code's footer hints.",
    "Each Claude Code session reports its own number from its next reply on.",
)
EXTENSIONS = Offer("extensions", "An extension", "gives each session of Pi or OpenCode a key.")
CONFIG = Offer("config", "A config file", "shows you the settings, with examples.")
CONFIG_WITH_KEYS = Offer(
    "config",
    "A config file",
    "adds a Next key, which goes to the session that most needs you, and a key for plan usage if one fits.",
)
ANSWER = Offer(
    "answer",
    "The answer hook",
    "lets you allow or deny Claude Code's requests from the deck, if ringdeck has at least six keys.",
    "When a key shows a request, such as `git push?`, hold it to read the request and answer it.",
)
CONTROL = Offer(
    "control",
    "The control mod",
    "is a small script in Claude Code that lets you compact, stop and prompt a session from the deck.",
    "Type /reload-plugins in each running Claude Code session. Then hold its key for a menu.",
)
# The parts that go into each of Claude Code's config folders, by name.
CLAUDE_PARTS: dict[str, tuple[Offer, Callable[[Path], Part]]] = {
    STATUS_LINE.name: (STATUS_LINE, StatusLinePart),
    ANSWER.name: (ANSWER, HookPart),
    CONTROL.name: (CONTROL, ModPart),
}


def extension_offer(parts: Sequence[ExtensionPart]) -> Offer:
    agent = parts[0].title
    return Offer(
        EXTENSIONS.name,
        f"The {agent} extension",
        f"gives each {agent} session a key.",
        f"Start {agent} again to get its keys.",
        f"A running {agent} writes its status until you quit it.",
        parts,
    )


def plugin_next_step(plugins: Sequence[PluginPart]) -> str:
    apps = " or ".join(dict.fromkeys(plugin.app_name for plugin in plugins))
    return (
        f"Quit {apps} and start it again. Then, from ringdeck in its list of actions, "
        "drag Session onto a few keys or dials: each shows one session."
    )
