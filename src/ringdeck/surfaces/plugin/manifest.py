"""The manifest is what the plugin tells the app about itself."""

import re

from msgspec import Struct

from ringdeck.model.devices import Role

UUID = "dev.ringdeck.plugin"
FOLDER_NAME = f"{UUID}.sdPlugin"
KEY_SIZE = (144, 144)  # the app scales it to the deck
PANEL_SIZE = (200, 100)
PANEL_ITEM = "face"  # the one item of a dial's layout

_LAYOUT_FILE = "panel.json"


class PluginAction(Struct, frozen=True):
    """One kind of key that the plugin offers in the app's list."""

    name: str
    role: Role
    tooltip: str
    on_press: str

    @property
    def uuid(self) -> str:
        return f"{UUID}.{self.name}"

    @property
    def list_icon(self) -> str:
        return f"icons/{self.name}"

    @property
    def resting_image(self) -> str:
        """Return the path of what the key shows until ringdeck has drawn on it."""
        return f"icons/{self.name}-key"


SESSION = PluginAction("session", Role.SEAT, "One agent session, and how full its context is", "Go to it")
NEXT = PluginAction("next", Role.NEXT, "The session that most needs you", "Go to it")
USAGE = PluginAction("usage", Role.USAGE, "How much of your plan's limits is used", "Details")
ACTIONS = (SESSION, NEXT, USAGE)
PLUGIN_ICON = "icons/plugin"
CATEGORY_ICON = "icons/category"


def documents(launcher_name: str, version: str) -> dict[str, object]:
    """Return the JSON files of the plugin's folder, by name."""
    manifest = {
        "UUID": UUID,
        "Name": "ringdeck",
        "Author": "ringdeck",
        "Description": "A key for each coding agent session, with a ring that shows how full its context is.",
        "Version": _four_part_version(version),
        "SDKVersion": 2,
        "Software": {"MinimumVersion": "6.5"},
        "OS": [{"Platform": "mac", "MinimumVersion": "12"}, {"Platform": "windows", "MinimumVersion": "10"}],
        "Icon": PLUGIN_ICON,
        "Category": "ringdeck",
        "CategoryIcon": CATEGORY_ICON,
        "CodePath": launcher_name,
        "Actions": [_manifest_entry_for(action) for action in ACTIONS],
    }
    pixmap = {"key": PANEL_ITEM, "type": "pixmap", "rect": [0, 0, *PANEL_SIZE]}
    return {
        _LAYOUT_FILE: {"id": f"{UUID}.panel", "items": [pixmap]},
        # Without this word OpenDeck would start the plugin under Wine, and Elgato's validator refuses it.
        "manifest.linux.json": {"OS": [{"Platform": "linux"}]},
        "manifest.json": manifest,
    }


def _manifest_entry_for(action: PluginAction) -> dict[str, object]:
    return {
        "UUID": action.uuid,
        "Name": action.name.title(),
        "Tooltip": action.tooltip,
        "Icon": action.list_icon,
        "Controllers": ["Keypad", "Encoder"],
        "Encoder": {
            "Icon": action.resting_image,
            "layout": _LAYOUT_FILE,
            "TriggerDescription": {
                "Push": action.on_press,
                "Touch": action.on_press,
                "LongTouch": "Details",
                "Rotate": "Turn the page",
            },
        },
        "States": [{"Image": action.resting_image, "ShowTitle": False}],
        # Elgato's validator allows SupportedInKeyLogicActions only if the plugin needs the app's 7.0.
        "SupportedInMultiActions": False,
        "UserTitleEnabled": False,
    }


def _four_part_version(version: str) -> str:
    numbers = re.findall(r"\d+", version)[:3]
    return ".".join([*numbers, "0", "0", "0", "0"][:4])
