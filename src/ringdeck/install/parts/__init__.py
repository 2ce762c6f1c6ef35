"""The one list of parts, in the order in which `setup` asks. A new part is one file, and one line here."""

import os
from argparse import Namespace

from ringdeck.config.file import ConfigFile
from ringdeck.install.part import Machine, Part
from ringdeck.install.parts.config import ConfigPart
from ringdeck.install.parts.consents import AnswerPart, ControlPart
from ringdeck.install.parts.editor import EditorPart
from ringdeck.install.parts.extensions import OpenCodePart, PiPart
from ringdeck.install.parts.gnome import GnomePart
from ringdeck.install.parts.mod import ModPart
from ringdeck.install.parts.plugin import PluginPart
from ringdeck.install.parts.service import ServicePart
from ringdeck.install.parts.statusline import StatusLinePart
from ringdeck.install.parts.udev import UdevPart

PARTS: list[type[Part]] = [
    PluginPart,
    ServicePart,
    UdevPart,
    ModPart,
    StatusLinePart,
    PiPart,
    OpenCodePart,
    GnomePart,
    EditorPart,
    AnswerPart,
    ControlPart,
    ConfigPart,
]


def machine_in_use(options: Namespace, needs_valid_config: bool) -> Machine:
    """Return this machine with the named config, else with one that the service or the plugin has saved."""
    machine = Machine(options, ConfigFile(options.config))
    if not machine.config_file.named_path:
        saved = [part.saved().config for part in ServicePart.everywhere(machine)]
        saved += [part.saved().config for part in PluginPart.everywhere(machine)]
        machine.config_file = ConfigFile(next(filter(None, saved), None))
    file = machine.config_file
    if os.path.lexists(file.path):
        machine.config = file.load() if needs_valid_config else file.load_or_defaults()
    return machine
