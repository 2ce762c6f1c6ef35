"""Requests, and someone at a Desk who opens, reads and presses its views."""

from ringdeck.model.acts import ActKind, LinkedSession
from ringdeck.model.faces import Control, DimControl, Title
from ringdeck.model.requests import Field, Form, Option, Question, Request, ToolCall
from ringdeck.model.session import State, WaitingFor
from tests.harness.desk import Desk, deck
from tests.harness.eye import labels_of
from tests.harness.values import session

BACK, DENY, ALLOW = -3, -2, -1  # on a deck with no strip
ASKS = {"state": State.WAITING, "waiting_for": WaitingFor.PERMISSION}
AT_REST = frozenset({ActKind.COMPACT, ActKind.PROMPT})
AT_WORK = frozenset({ActKind.STOP})


def bash(command, **more):
    return ToolCall("Bash", (Field("command", command),), **more)


def question(*options, text="Which colour?", takes_several=False):
    options = tuple(Option(each) if isinstance(each, str) else Option(*each) for each in options)
    return Question(text, options, takes_several)


def form(*options, **more):
    return Form((question(*options, **more),))


def link(*asks, pid=1, **fields):
    """The board's `linked` for one session. Its requests are r1, r2 and so on."""
    requests = tuple(Request(f"r{number}", each) for number, each in enumerate(asks, 1))
    fields = {"session_id": "id", "may_answer": True, "requests": requests} | fields
    return {pid: LinkedSession(pid=pid, **fields)}


def settle(desk):
    """Lets the page reach the deck, and be seen."""
    desk.confirm()
    desk.after(0.5)
    return desk


def hold(desk, key=0):
    desk.press(key, hold=0.5)
    return settle(desk)


def opened(*asks, model="mk2"):
    return hold(Desk(session(1, **ASKS), session(2, **ASKS), devices=[deck(model)], linked=link(*asks)))


def tap(desk, key):
    action = desk.press(desk.faces.index(key) if isinstance(key, Control) else key)
    settle(desk)
    return action


def turn(desk):
    [key] = [key for key, face in enumerate(desk.faces) if getattr(face, "has_arrow", False)]
    assert tap(desk, key) is None


def mark(desk, label):
    """Turns to the choice, and presses it."""
    for _ in range(60):
        for key, face in enumerate(desk.faces):
            if labels_of([face]) == [label]:
                assert tap(desk, key) is None
                return desk
        turn(desk)
    raise AssertionError(f"no choice is {label}")


def read_on(desk):
    """Turns the pages for as long as the last key asks for that, and returns the faces of each."""
    pages = [desk.faces]
    while any(isinstance(face, DimControl) and "read on" in face.hint for face in desk.faces):
        turn(desk)
        pages.append(desk.faces)
    return pages


def notes_of(faces):
    return next(face.notes for face in faces if isinstance(face, Title))
