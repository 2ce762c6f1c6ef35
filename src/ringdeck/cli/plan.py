"""This asks which parts `setup` should install, and then installs them."""

import logging
import os
from argparse import Namespace
from collections.abc import Iterator

from msgspec.structs import replace

from ringdeck.base.errors import UserError, describe
from ringdeck.cli import offers
from ringdeck.cli.offers import Offer
from ringdeck.cli.questions import ask, ignoring_ctrl_c, say, say_wrapped
from ringdeck.install import InstallState, Part
from ringdeck.install.udev import UdevRulePart

log = logging.getLogger(__name__)


class Plan:
    """A plan collects the answer to each offer, and changes nothing until `install` is called."""

    def __init__(self, options: Namespace) -> None:
        self.accepted: list[Offer] = []  # each with only those parts that are to be written
        self.failed: list[Offer] = []
        self.demanded: list[str] = options.with_parts
        self._refused: list[str] = options.without_parts
        self._present: set[str] = set()
        self._udev_rule: Offer | None = None  # if it was accepted
        self._asks = not (options.yes or options.dry_run)

    def offer(self, offer: Offer, default: bool) -> None:
        """Show an offer, and take the answer if there is anything to install or update."""
        states = list(self._parts_that_can_work(offer, default))
        if not states:
            return
        is_installed = any(state is not InstallState.ABSENT for _, state in states)
        if is_installed:
            self._present.add(offer.name)
        left_alone = {InstallState.CURRENT}
        if is_installed and not (default or offer.name in self.demanded):
            left_alone.add(InstallState.ABSENT)  # it stays out of the folders that the user left it out of
        if offer.name == offers.SERVICE.name:
            left_alone.clear()  # its file does not show whether it runs, or runs an earlier release
        due = [part for part, state in states if state not in left_alone]
        say()
        if not due:
            say(f"{offer.title} is in place{' already, and stays' if offer.name in self._refused else ''}.")
        elif offer.name in self._refused:
            say(f"{offer.title} is left {'as it is' if is_installed else 'out'}.")
        else:
            say_wrapped(f"{offer.title} {offer.gives}")
            for part in due:
                say(f"  {'Changes' if os.path.lexists(part.path) else 'Adds'} {part.path}")
            if self._decide("Update it?" if is_installed else "Install it?", offer, default or is_installed):
                self.accepted.append(replace(offer, parts=due))
                self._present.add(offer.name)

    def has(self, offer: Offer) -> bool:
        """Say whether that part is installed or accepted, and has not failed."""
        return offer.name in self._present and all(offer.name != failed.name for failed in self.failed)

    def offer_udev_rule(self) -> None:
        """Show the rule's commands. They need `sudo`, so only an answer on the terminal runs them."""
        rule = UdevRulePart()
        say()
        say(f"{offers.UDEV_RULE.title} {offers.UDEV_RULE.gives}")
        for command in rule.install_commands:
            say(f"  {command}")
        if not self._asks:
            say("  Run these? no: only your answer on a terminal runs sudo")
        elif ask("  Run these?", True):
            self._udev_rule = replace(offers.UDEV_RULE, parts=[rule])

    def pass_over(self, offer: Offer, cause: str) -> None:
        """Note that an offer does not apply here, which is a failure if `--with` named it."""
        if offer.name in self.demanded:
            self._fail(offer, cause)

    def install(self) -> None:
        """Install what was accepted. The service goes last, so that it starts with the rest in place."""
        if not (self.accepted or self._udev_rule):
            say("Nothing was changed.")
        if self._udev_rule:
            self._install(self._udev_rule)  # first, since Ctrl-C must work at sudo's question
        with ignoring_ctrl_c():
            for offer in sorted(self.accepted, key=lambda offer: offer.name == offers.SERVICE.name):
                self._install(offer)

    def _install(self, offer: Offer) -> None:
        for part in offer.parts:
            try:
                part.install()
            except (UserError, OSError) as failure:
                self._fail(offer, describe(failure))
            else:
                say(f"{offer.title} is installed in {part.path}.")

    def _parts_that_can_work(self, offer: Offer, default: bool) -> Iterator[tuple[Part, InstallState]]:
        """Yield each part that can work here with its state, and say of each other why it cannot."""
        for part in offer.parts:
            try:
                blocker, state = part.blocker(), part.status().state
            except (UserError, OSError) as failure:
                if offer.name in self.demanded or (default and offer.name not in self._refused):
                    say()
                    self._fail(offer, describe(failure))
                continue
            if blocker is None:
                yield part, state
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
