"""The sessions' names, which the keys and the table share. No two on one host are the same."""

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
# `claude --worktree` makes up a name such as robust-plotting-truffle. One that you give is likelier a task.
_RANDOM_WORKTREE = re.compile(
    r"(?<![^/\\])(?P<repository>[^/\\]+)[/\\]\.claude[/\\]worktrees[/\\]"
    r"(?!(?:add|bug|debug|feat|feature|fix|improve|new|refactor|remove|test|try|update)-)"
    r"(?P<folder>[a-z]+-[a-z]+ing-[a-z]+)\Z"
)


class Name(Struct, frozen=True):
    """What a session is called. Sessions on different hosts may share one."""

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


class _Source(Struct, frozen=True):
    """All that a session's own name is made from."""

    plain: Name
    branch: str | None
    title: str | None


class Namer:
    """Gives sessions distinct names. One changes only with its own source, or when a twin arrives."""

    def __init__(self) -> None:
        self._sources: dict[SessionKey, _Source] = {}
        self._names: dict[SessionKey, Name] = {}
        self._numbered: dict[SessionKey, Name] = {}  # kept for its session, also under another name

    def name(self, labels: Iterable[tuple[Session, str | None]]) -> dict[SessionKey, Name]:
        """Name the sessions, which come oldest first, each with its rule's label."""
        sources = {session.key: _source_of(session, label) for session, label in labels}
        if sources == self._sources:
            return self._names
        has_twin = {key for twins in twins_among(sources, lambda source: str(source.plain)) for key in twins}
        kept = {
            key: name
            for key, name in self._names.items()
            if sources.get(key) == self._sources[key] and not (key in has_twin and name == sources[key].plain)
        }
        self._numbered = {key: name for key, name in self._numbered.items() if key in sources}
        owners = {(key.host, str(name)): key for key, name in (*self._numbered.items(), *kept.items())}
        branches = Counter((key.host, each.plain, each.branch) for key, each in sources.items())
        titles = Counter((key.host, each.plain, each.title) for key, each in sources.items())
        names = {}
        for key, source in sources.items():
            wishes = [] if key in has_twin else [source.plain]
            if source.branch and branches[key.host, source.plain, source.branch] == 1:
                wishes.append(Name(source.plain.base, source.branch))
            if source.title and titles[key.host, source.plain, source.title] == 1:
                wishes.append(Name(source.plain.base, source.title))
            names[key] = kept.get(key) or self._claim_name(key, source.plain.base, wishes, owners)
        self._sources = sources
        self._names = names
        return names

    def _claim_name(
        self, key: SessionKey, base: str, wishes: list[Name], owners: dict[tuple[str | None, str], SessionKey]
    ) -> Name:
        """Take the first wish that is no other session's, else a number."""
        if key in self._numbered and self._numbered[key].base == base:
            wishes = [*wishes, self._numbered[key]]
        numbered = (Name(base, number=number) for number in itertools.count(1))
        choices = itertools.chain(wishes, numbered)
        name = next(name for name in choices if owners.get((key.host, str(name)), key) == key)
        owners[key.host, str(name)] = key
        if name.number:
            self._numbered[key] = name
        return name


def _source_of(session: Session, label: str | None) -> _Source:
    worktree = _RANDOM_WORKTREE.search(session.cwd or "")
    if worktree and not label and session.name == worktree["folder"]:
        branch = None if session.branch == f"worktree-{session.name}" else session.branch
        return _Source(Name(worktree["repository"], session.title or ""), branch, None)
    return _Source(Name(labelled(session, label)), session.branch, session.title)


def names_in_status(sessions: Iterable[Session], config: Config, namer: Namer) -> dict[SessionKey, str]:
    """Return each session's name as the table shows it, with its host."""
    names = namer.name((session, config.settings_for(session).label) for session in sessions)
    return {key: f"{name} @{key.host}" if key.host else str(name) for key, name in names.items()}


def twins_among(
    names: Mapping[SessionKey, T], reads_as: Callable[[T], Hashable] = str
) -> list[list[SessionKey]]:
    """Return the groups of sessions on one host whose names would read the same."""
    groups: defaultdict[Hashable, list[SessionKey]] = defaultdict(list)
    for key, name in names.items():
        groups[key.host, reads_as(name)].append(key)
    return [group for group in groups.values() if len(group) > 1]
