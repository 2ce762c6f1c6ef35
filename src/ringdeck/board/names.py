"""This gives each session a name that no other has. The keys and the table share these names."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

from msgspec import Struct

from ringdeck.config.values import Config
from ringdeck.model.session import Session, SessionKey

T = TypeVar("T")

_PLACEHOLDER = re.compile(r"\{(folder|branch|name|title)\}")


class Name(Struct, frozen=True):
    """This is what a session is called. Sessions on different hosts may share one."""

    base: str
    qualifier: str = ""  # a twin's branch or title
    number: int | None = None

    def __str__(self) -> str:
        if self.number:
            return f"{self.base} {self.number}"
        return f"{self.base}:{self.qualifier}" if self.qualifier else self.base


def labelled(session: Session, label: str | None) -> str:
    """Return a session's name under a rule's label, with the label's placeholders filled in."""
    if not label:
        return session.name
    folder = re.split(r"[/\\]", (session.cwd or "").rstrip("/\\"))[-1]
    values = {"folder": folder, "branch": session.branch, "name": session.name, "title": session.title}
    return _PLACEHOLDER.sub(lambda match: values[match[1]] or "", label).strip() or session.name


def without_placeholders(label: str | None) -> str:
    return _PLACEHOLDER.sub("", label or "").strip()


class Namer:
    """This gives sessions distinct names, and keeps each twin's number when another twin ends."""

    def __init__(self) -> None:
        self._names: dict[SessionKey, Name] = {}

    def name(self, labels: Iterable[tuple[Session, str | None]]) -> dict[SessionKey, Name]:
        """Name the sessions, which come oldest first, each with its rule's label."""
        sessions = {}
        names = {}
        for session, label in labels:
            sessions[session.key] = session
            names[session.key] = Name(labelled(session, label))
        for twins in twins_among(names):
            names |= _qualify_twins({key: sessions[key].branch for key in twins}, names)
        for twins in twins_among(names):
            names |= _qualify_twins({key: sessions[key].title for key in twins}, names)
        for twins in twins_among(names):
            names |= self._number_twins(twins, names)
        self._names = names
        return names

    def _number_twins(
        self, twins: list[SessionKey], names: Mapping[SessionKey, Name]
    ) -> dict[SessionKey, Name]:
        base = names[twins[0]].base
        before = {key: self._names[key] for key in twins if key in self._names}
        kept = {key: name for key, name in before.items() if name.base == base and name.number}
        taken = {str(name) for name in (*names.values(), *kept.values())}
        candidates = (Name(base, number=number) for number in itertools.count(1))
        unused = (name for name in candidates if str(name) not in taken)
        return {key: kept.get(key) or next(unused) for key in twins}


def names_in_status(sessions: Iterable[Session], config: Config, namer: Namer) -> dict[SessionKey, str]:
    """Return each session's name as the table shows it, with its host."""
    names = namer.name((session, config.settings_for(session).label) for session in sessions)
    return {key: f"{name} @{key.host}" if key.host else str(name) for key, name in names.items()}


def _qualify_twins(
    qualifiers: Mapping[SessionKey, str | None], names: Mapping[SessionKey, Name]
) -> dict[SessionKey, Name]:
    """Add its branch or title to the name of each twin that shares it with no other."""
    counts = Counter(qualifiers.values())
    return {
        key: Name(names[key].base, text) for key, text in qualifiers.items() if text and counts[text] == 1
    }


def twins_among(
    names: Mapping[SessionKey, T], reads_as: Callable[[T], Hashable] = str
) -> list[list[SessionKey]]:
    """Return the groups of sessions on one host whose names would read the same."""
    groups: defaultdict[Hashable, list[SessionKey]] = defaultdict(list)
    for key, name in names.items():
        groups[key.host, reads_as(name)].append(key)
    return [group for group in groups.values() if len(group) > 1]
