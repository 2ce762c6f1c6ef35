"""The two consents, `answer` and `control`. Both are off by default, and each is given script by script."""

import logging
from pathlib import Path
from typing import Self

from ringdeck.install import record
from ringdeck.install.apps import ELGATO, found_apps
from ringdeck.install.old_hook import has_old_hook, remove_old_hook
from ringdeck.install.part import Blocker, Machine, Part, PartState, Status
from ringdeck.install.parts.extensions import EXTENSIONS
from ringdeck.install.parts.mod import GIVEN_IN_0_3, ModPart
from ringdeck.install.script import RELAY, ScriptPart

log = logging.getLogger(__name__)

SCRIPTS: list[type[ScriptPart]] = [ModPart, *EXTENSIONS]


class Consent(Part):
    record_name = ModPart.record_name
    goes_with = ModPart.name
    first_step = ModPart.first_step
    needs_valid_config = True
    not_found = "neither Claude Code nor an extension for OpenCode or Pi was found."
    news: str  # what it covers that it did not in 0.3

    def __init__(self, script: ScriptPart) -> None:
        super().__init__(script.folder, script.machine, script.is_usual)
        self.script = script
        self.record_name = script.record_name
        self._is_in_mod = isinstance(script, ModPart)

    @classmethod
    def usual_folders(cls, machine: Machine) -> list[Path]:
        return []  # it goes wherever a script does

    @classmethod
    def everywhere(cls, machine: Machine) -> list[Self]:
        kinds = [kind for kind in SCRIPTS if cls.name in kind.consent_names]
        return [cls(script) for kind in kinds for script in kind.everywhere(machine)]

    @property
    def path(self) -> Path:
        return self.script.consents_file

    def applies(self) -> bool:
        """Say whether its script is here. The mod need not be, since a consent brings it."""
        is_coming = self.is_usual and (self._is_in_mod or self.script.name in self.machine.present)
        return is_coming or self.script.is_installed() or self.is_installed()

    def is_default(self) -> bool:
        return False

    def why_needless(self) -> str | None:
        apps = found_apps().values()
        if self.machine.has_only_the_plugin and apps and ELGATO not in apps:
            return "does nothing under OpenDeck, which lets other programs press its keys."
        return None

    def blocker(self) -> Blocker | None:
        return self.script.blocker()

    def status(self) -> Status:
        consents = self.script.consents()
        if self._is_from_earlier_release():
            return Status(PartState.RETIRED, f"is off since the upgrade, until you renew it: {self.news}")
        if consents.get(self.name) is not True:
            return Status(PartState.ABSENT)
        if consents.get("relay") != RELAY:
            return Status(PartState.OUTDATED, "runs another ringdeck")
        return Status(PartState.CURRENT)

    def install(self) -> bool:
        if self.script.install():
            log.info("%s is installed in %s, to carry a consent.", self.script.title, self.script.path)
        return self.write()

    def write(self) -> bool:
        return self.script.set_consent(self.name, True)

    def remove(self) -> bool:
        script = self.script
        given = {name for name in script.consent_names if script.consents().get(name)}
        if given == {self.name} and self._is_in_mod and not record.was_chosen(script.name):
            script.uninstall()
            log.info("The mod is removed from %s, since only a consent had brought it.", script.path)
        elif self.name in given:
            script.set_consent(self.name, False)
        return self.name in given

    def _is_from_earlier_release(self) -> bool:
        return self.script.consents().get(self.name) == GIVEN_IN_0_3


class AnswerPart(Consent):
    name = "answer"
    title = "The consent to answer"
    job = "answer your agents' requests from the deck"
    gives = "lets you read and answer what Claude Code or OpenCode asks, on a deck of six keys or more."
    next_step = "When a key shows a request, such as `git push?`, hold it."
    news = "it now also covers plans, rules for the session, subagents, editors and OpenCode"

    def write(self) -> bool:
        has_changed = super().write()
        return (self._is_from_earlier_release() and remove_old_hook(self.folder)) or has_changed

    def remove(self) -> bool:
        was_given = super().remove()
        return (self._is_in_mod and remove_old_hook(self.folder)) or was_given

    def _is_from_earlier_release(self) -> bool:
        return self._is_in_mod and has_old_hook(self.folder)


class ControlPart(Consent):
    name = "control"
    title = "The consent to control"
    job = "compact, stop and prompt sessions from the deck"
    gives = "lets you read a session's last reply on the deck, and compact, stop or prompt it there."
    next_step = "Hold a session's key for its menu."
    news = "it now also covers the last reply, slash commands, subagents, editors, OpenCode and Pi"
