"""Lays a request out on a device's keys. Allow is among them only if all of the request is."""

import itertools
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.board.actions import Focus
from ringdeck.board.faces import Blank, Choice, Face, Line, Option, Part, RequestPage, TextMetrics
from ringdeck.board.typesetting import lines_of
from ringdeck.model.requests import Allow, Answer, Choose, Deny, Request
from ringdeck.model.session import Session

FEWEST_KEYS = 6
LINES_ON_A_KEY = 4
_CHOICES = 3  # Back, Deny, Allow


class ViewKey(Struct, frozen=True):
    face: Face
    action: Answer | Focus | None = None


def lay_out(
    request: Request, session: Session, name: tuple[str, ...], key_count: int, metrics: TextMetrics
) -> list[ViewKey]:
    """One for each key, in reading order."""
    room = key_count - _CHOICES
    options = _options(request, metrics)
    # No deck holds more, so a megabyte costs no more time than this does.
    most = room * LINES_ON_A_KEY + 1
    body = list(itertools.islice(_body(request, metrics), most))
    heading = [] if request.question else list(itertools.islice(_heading(request, metrics), most))
    pages = _pages(name, heading, body, room - len(options or ()))
    if options is None or len(pages) + len(options) > room:
        shown = _pages(name, heading, body, room)
        keys = _numbered(shown[:room], of="…" if len(shown) > room else None)
        options = []
        last = ViewKey(Choice.TOO_LONG, Focus(session))
    else:
        keys = _numbered(pages)
        last = ViewKey(Choice.TERMINAL, Focus(session)) if request.question else _allow(request)
    blanks = [ViewKey(Blank())] * (room - len(keys) - len(options))
    return [*keys, *blanks, *options, ViewKey(Choice.BACK), ViewKey(Choice.DENY, Deny(request.id)), last]


def _allow(request: Request) -> ViewKey:
    return ViewKey(Choice.ALLOW, Allow(request.id))


def _heading(request: Request, metrics: TextMetrics) -> Iterator[Line]:
    return lines_of(request.tool, Part.HEADING, metrics)


def _body(request: Request, metrics: TextMetrics) -> Iterator[Line]:
    if request.question:
        yield from lines_of(request.question.text, Part.PROSE, metrics)
        return
    for field, value in request.fields:
        # It is only the model's claim about the command, and changes nothing.
        if (request.tool, field) != ("Bash", "description"):
            yield from lines_of(field, Part.FIELD, metrics)
            yield from lines_of(value, Part.VALUE, metrics)


def _options(request: Request, metrics: TextMetrics) -> list[ViewKey] | None:
    """None if one is too long for its key."""
    keys = []
    for number, label in enumerate(request.question.options if request.question else ()):
        lines = tuple(itertools.islice(lines_of(label, Part.PROSE, metrics), LINES_ON_A_KEY + 1))
        if len(lines) > LINES_ON_A_KEY:
            return None
        keys.append(ViewKey(Option(lines), Choose(request.id, number)))
    return keys


def _pages(name: tuple[str, ...], heading: list[Line], body: list[Line], room: int) -> list[RequestPage]:
    """The name and the tool have a key to themselves if there is one to spare."""
    roomy = [*_filled(heading, name), *_filled(body)]
    return roomy if len(roomy) <= room else list(_filled([*heading, *body], name))


def _filled(lines: Iterable[Line], name: tuple[str, ...] = ()) -> Iterator[RequestPage]:
    rest = iter(lines)
    if name:
        yield RequestPage(tuple(itertools.islice(rest, LINES_ON_A_KEY - len(name))), name)
    while page := tuple(itertools.islice(rest, LINES_ON_A_KEY)):
        yield RequestPage(page)


def _numbered(pages: list[RequestPage], of: str | None = None) -> list[ViewKey]:
    """The key with only the name and the tool is a title, and is not counted."""
    is_title = all(line.part is Part.HEADING for line in pages[0].lines) and len(pages) > 1
    title, counted = pages[:is_title], pages[is_title:]
    if len(counted) > 1 or of:
        counted = [replace(page, number=f"{at}/{of or len(counted)}") for at, page in enumerate(counted, 1)]
    return [ViewKey(page) for page in (*title, *counted)]
