"""The answers to `setup`'s questions. Nothing is changed until all of them are given."""

import logging
import os
from collections.abc import Iterator, Sequence

from ringdeck.base.errors import UserError, describe
from ringdeck.cli.install import install_part
from ringdeck.cli.questions import ask, ignoring_ctrl_c, say, say_wrapped
from ringdeck.install import record
from ringdeck.install.part import Machine, Part, State
from ringdeck.install.parts import PARTS

log = logging.getLogger(__name__)


class Plan:
    def __init__(self, machine: Machine) -> None:
        self.accepted: list[Part] = []
        self.failed: list[type[Part]] = []
        self._declined: set[str] = set()
        self._machine = machine
        self._demanded: list[str] = machine.options.with_parts
        self._refused: list[str] = machine.options.without_parts
        self._asks = not (machine.options.yes or machine.options.dry_run)

    def ask_about(self, kind: type[Part]) -> None:
        """Show a part, and take the answer if there is anything to install or update."""
        states = dict(self._parts_that_can_work(kind))
        if not states:
            return
        first = next(iter(states))
        is_installed = set(states.values()) != {State.ABSENT}
        left_alone = set() if kind.is_always_due else {State.CURRENT}
        if is_installed:
            self._machine.present.add(kind.name)
            if not self._is_wanted(first):
                left_alone.add(State.ABSENT)  # it stays out of the folders that the user left it out of
        due = [part for part, state in states.items() if state not in left_alone]
        say()
        if not due:
            say(f"{kind.title} is in place{' already, and stays' if kind.command in self._refused else ''}.")
        elif kind.command in self._refused:
            say(f"{kind.title} is left {'as it is' if is_installed else 'out'}.")
            self._declined.add(kind.name)
        elif not (is_installed or kind.command in self._demanded) and (why := first.why_needless()):
            say(f"{kind.title} {why}")
        elif self._is_accepted(due, is_installed):
            self.accepted += due
            self._machine.present.add(kind.name)

    def carry_out(self) -> None:
        """Install what was accepted. What draws goes last, so that it starts with the rest in place."""
        if not self.accepted:
            say("Nothing was installed.")
        # First, since Ctrl-C must work at sudo's question.
        self._install([part for part in self.accepted if part.root_commands])
        with ignoring_ctrl_c():
            for name in self._declined - self._machine.present:
                record.remember_choice(name, is_wanted=False)
            self._install([part for part in reversed(self.accepted) if not part.root_commands])

    def _install(self, parts: Sequence[Part]) -> None:
        for part in parts:
            if not install_part(part):
                self.failed.append(type(part))
                self._machine.present.discard(part.name)

    def _is_wanted(self, part: Part) -> bool:
        if part.command in self._demanded:
            return True
        return part.command not in self._refused and part.is_default() and not record.was_declined(part.name)

    def _parts_that_can_work(self, kind: type[Part]) -> Iterator[tuple[Part, State]]:
        """Yield the part with its state in each folder where it can work, and say why it cannot in others."""
        is_demanded = kind.command in self._demanded
        alike = (other for other in PARTS if other.command == kind.command)
        if is_demanded and not any(self._applying(other) for other in alike):
            self._fail(kind, kind.not_found)
        for part in self._applying(kind):
            try:
                blocker, state = part.blocker(), part.status().state
            except (UserError, OSError) as failure:
                if self._is_wanted(part):
                    self._fail(kind, describe(failure))
                continue
            if blocker is None:
                yield part, state
            elif is_demanded:
                self._fail(kind, f"{blocker.cause}. {blocker.fix}")
            elif kind.command not in self._refused:
                say()
                say_wrapped(f"{kind.title} cannot work here: {blocker.cause}. {blocker.fix}")

    def _applying(self, kind: type[Part]) -> list[Part]:
        return [part for part in kind.everywhere(self._machine) if part.applies()]

    def _is_accepted(self, due: Sequence[Part], is_installed: bool) -> bool:
        first = due[0]
        say_wrapped(f"{first.title} {first.gives}")
        changes = [f"{'Changes' if os.path.lexists(part.path) else 'Adds'} {part.path}" for part in due]
        for line in first.root_commands or changes:
            say(f"  {line}")
        question = "Run these?" if first.root_commands else "Update it?" if is_installed else "Install it?"
        answer = is_installed or self._is_wanted(first)
        if self._asks and first.command not in self._demanded:
            answer = ask(f"  {question}", answer)
            if not answer:
                self._declined.add(first.name)
        elif first.root_commands:
            say(f"  {question} no: only your answer on a terminal runs sudo")
            return False
        else:
            say(f"  {question} {'yes' if answer else f'no: `--with {first.command}` adds it'}")
        return answer

    def _fail(self, kind: type[Part], cause: str) -> None:
        log.error("%s was not installed: %s", kind.title, cause)
        self.failed.append(kind)
