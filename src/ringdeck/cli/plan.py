"""The answers to `setup`'s questions. Nothing is changed until all of them are given."""

import logging
import os
from collections.abc import Iterator, Sequence

from ringdeck.base.errors import UserError, describe
from ringdeck.cli.install import install_part, remove_everywhere
from ringdeck.cli.questions import ask, ignoring_ctrl_c, say, say_wrapped
from ringdeck.install import record
from ringdeck.install.part import Machine, Part, PartState
from ringdeck.install.parts import PARTS

log = logging.getLogger(__name__)


class Plan:
    def __init__(self, machine: Machine) -> None:
        self.accepted: list[Part] = []
        self.failed: list[type[Part]] = []
        self._retired: list[Part] = []  # each is removed unless it is accepted
        self._choices: dict[str, bool] = {}  # to remember, by the part's name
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
        is_installed = set(states.values()) != {PartState.ABSENT}
        due = [part for part in states if self._is_due(part, states)]
        say()
        if is_installed:
            self._machine.present.add(kind.name)
            if self._is_wanted(first):
                self._choices[kind.name] = True
            self._ask_to_update(kind, due)
        elif kind.command in self._refused:
            say(f"{kind.title} is left out.")
            self._choices[kind.name] = False
        elif kind.command not in self._demanded and (why := (due or [first])[0].why_needless()):
            say(f"{kind.title} {why}")
        elif self._ask("Install it?", due or list(states), default=bool(due)):
            self._machine.present.add(kind.name)
            self._choices[kind.name] = True
        elif self._asks:
            self._choices[kind.name] = False

    def carry_out(self) -> None:
        """Install what was accepted. What draws goes last, so that it starts with the rest in place."""
        if not self.accepted:
            say("Nothing was installed.")
        # First, since Ctrl-C must work at sudo's question.
        self._install([part for part in self.accepted if part.root_commands])
        with ignoring_ctrl_c():
            for name, is_wanted in self._choices.items():
                record.remember_choice(name, is_wanted)
            others = [part for part in self.accepted if not part.root_commands]
            self._install(sorted(others, key=lambda part: part.name in ("plugin", "service")))
            for part in self._retired:
                if part not in self.accepted and not remove_everywhere(type(part), [part]):
                    self.failed.append(type(part))

    def _install(self, parts: Sequence[Part]) -> None:
        for part in parts:
            if not install_part(part):
                self.failed.append(type(part))
                self._machine.present.discard(part.name)

    def _is_wanted(self, part: Part) -> bool:
        if part.command in self._demanded:
            return True
        return part.command not in self._refused and part.is_default() and not record.was_declined(part.name)

    def _is_due(self, part: Part, states: dict[Part, PartState]) -> bool:
        """Say whether to write it unless told otherwise. What is renewed goes into all of its folders."""
        if states[part] is PartState.ABSENT:
            return self._is_wanted(part) or PartState.RETIRED in states.values()
        return states[part] is not PartState.CURRENT or part.is_always_due

    def _parts_that_can_work(self, kind: type[Part]) -> Iterator[tuple[Part, PartState]]:
        """Yield the part with its state in each folder where it can work, and say why it cannot in others."""
        is_demanded = kind.command in self._demanded
        alike = (other for other in PARTS if other.command == kind.command)
        if is_demanded and not any(self._applying(other) for other in alike):
            self._fail(kind, kind.not_found)
        for part in self._applying(kind):
            try:
                blocker, status = part.blocker(), part.status()
            except (UserError, OSError) as failure:
                if self._is_wanted(part):
                    self._fail(kind, describe(failure))
                continue
            if status.state is PartState.RETIRED:
                self._retired.append(part)
            if blocker is None:
                yield part, status.state
            elif is_demanded:
                self._fail(kind, f"{blocker.cause}. {blocker.fix}")
            elif kind.command not in self._refused:
                say()
                say_wrapped(f"{kind.title} cannot work here: {blocker.cause}. {blocker.fix}")

    def _applying(self, kind: type[Part]) -> list[Part]:
        return [part for part in kind.everywhere(self._machine) if part.applies()]

    def _ask_to_update(self, kind: type[Part], due: Sequence[Part]) -> None:
        retired = [part for part in due if part in self._retired]
        if kind.command in self._refused:
            say(f"{kind.title} is left {'out' if retired else 'as it is'}.")
        elif retired:
            say_wrapped(f"{kind.title} {retired[0].status().fault}.")
            self._ask("Keep it?", due, default=True)
        elif due:
            self._ask("Update it?", due, default=True)
        else:
            say(f"{kind.title} is in place.")

    def _ask(self, question: str, parts: Sequence[Part], default: bool) -> bool:
        """Show what those parts give and change, and accept them if the answer is yes."""
        first = parts[0]
        say_wrapped(f"{first.title} {first.gives}")
        changes = [f"{'Changes' if os.path.lexists(part.path) else 'Adds'} {part.path}" for part in parts]
        for line in first.root_commands or changes:
            say(f"  {line}")
        answer = default
        if self._asks and first.command not in self._demanded:
            answer = ask(f"  {'Run these?' if first.root_commands else question}", default)
        elif first.root_commands:
            say("  Run these? no: only your answer on a terminal runs sudo")
            answer = False
        else:
            say(f"  {question} {'yes' if answer else f'no: `--with {first.command}` adds it'}")
        if answer:
            self.accepted += parts
        return answer

    def _fail(self, kind: type[Part], cause: str) -> None:
        log.error("%s was not installed: %s", kind.title, cause)
        self.failed.append(kind)
