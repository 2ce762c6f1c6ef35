"""This lays a request out on a device's keys. Allow is among them only if all of the request is."""

import itertools
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.board.actions import Focus
from ringdeck.board.faces import Blank, Choice, Face, LineKind, Option, RequestLine, RequestPage, TextMetrics
from ringdeck.board.typesetting import typeset
from ringdeck.model.requests import Allow, Answer, Choose, Deny, Request
from ringdeck.model.session import Session

FEWEST_KEYS = 6
LINES_ON_A_KEY = 4
_CHOICES = 3  # Back, Deny, Allow


class ViewKey(Struct, frozen=True):
    """This is one key of the answer view, with what a press on it does."""

    face: Face
    action: Answer | Focus | None = None


def lay_out_request(
    request: Request, session: Session, name: tuple[str, ...], key_count: int, metrics: TextMetrics
) -> list[ViewKey]:
    """Return the answer view's keys, in reading order."""
    room = key_count - _CHOICES
    options = _option_keys(request, metrics)
    # No deck holds more, so a megabyte costs no more time than this does.
    most = room * LINES_ON_A_KEY + 1
    body = list(itertools.islice(_body_lines(request, metrics), most))
    tool = typeset(request.tool, LineKind.HEADING, metrics)
    heading = [] if request.question else list(itertools.islice(tool, most))
    pages = _request_pages(name, heading, body, room - len(options or ()))
    if options is None or len(pages) + len(options) > room:
        shown = _request_pages(name, heading, body, room)
        keys = _numbered_keys(shown[:room], of="…" if len(shown) > room else None)
        options = []
        last = ViewKey(Choice.TOO_LONG, Focus(session))
    else:
        keys = _numbered_keys(pages)
        last = ViewKey(Choice.ALLOW, Allow(request.id))
        if request.question:
            last = ViewKey(Choice.TERMINAL, Focus(session))
    blanks = [ViewKey(Blank())] * (room - len(keys) - len(options))
    return [*keys, *blanks, *options, ViewKey(Choice.BACK), ViewKey(Choice.DENY, Deny(request.id)), last]


def _body_lines(request: Request, metrics: TextMetrics) -> Iterator[RequestLine]:
    if request.question:
        yield from typeset(request.question.text, LineKind.PROSE, metrics)
        return
    for field, value in request.fields:
        # It is only the model's claim about the command, and changes nothing.
        if (request.tool, field) != ("Bash", "description"):
            yield from typeset(field, LineKind.FIELD, metrics)
            yield from typeset(value, LineKind.VALUE, metrics)


def _option_keys(request: Request, metrics: TextMetrics) -> list[ViewKey] | None:
    """Return a key for each answer to a question, or None if one is too long for its key."""
    if request.question is None:
        return []
    keys = []
    for number, label in enumerate(request.question.options):
        lines = tuple(itertools.islice(typeset(label, LineKind.PROSE, metrics), LINES_ON_A_KEY + 1))
        if len(lines) > LINES_ON_A_KEY:
            return None
        keys.append(ViewKey(Option(lines), Choose(request.id, number)))
    return keys


def _request_pages(
    name: tuple[str, ...], heading: list[RequestLine], body: list[RequestLine], room: int
) -> list[RequestPage]:
    """Share the lines out among keys. The name and the tool get their own if there is one to spare."""
    roomy = [*_fill_pages(heading, name), *_fill_pages(body)]
    return roomy if len(roomy) <= room else list(_fill_pages([*heading, *body], name))


def _fill_pages(lines: Iterable[RequestLine], name: tuple[str, ...] = ()) -> Iterator[RequestPage]:
    rest = iter(lines)
    if name:
        yield RequestPage(tuple(itertools.islice(rest, LINES_ON_A_KEY - len(name))), name)
    while page := tuple(itertools.islice(rest, LINES_ON_A_KEY)):
        yield RequestPage(page)


def _numbered_keys(pages: list[RequestPage], of: str | None = None) -> list[ViewKey]:
    """Make a key of each page, numbered like `1/3`. One with only the name and the tool is not counted."""
    has_title = all(line.kind is LineKind.HEADING for line in pages[0].lines) and len(pages) > 1
    title_count = 1 if has_title else 0
    title, counted = pages[:title_count], pages[title_count:]
    if len(counted) > 1 or of:
        counted = [replace(page, number=f"{at}/{of or len(counted)}") for at, page in enumerate(counted, 1)]
    return [ViewKey(page) for page in (*title, *counted)]
