"""The sessions and buttons that want a key, each with its face."""

from msgspec import Struct

from ringdeck.board.describe import face_of, spotlight_on, urgency
from ringdeck.board.faces import Button, Mood, SessionFace, Spotlight, Vacant
from ringdeck.board.names import Lettering, Namer, Naming
from ringdeck.config.values import Config, KeySettings, Rule
from ringdeck.model.session import Session, SessionKey, State

# A session, or the number of a button's rule.
Who = SessionKey | int


class Occupant(Struct, frozen=True):
    face: SessionFace | Button
    key: KeySettings
    session: Session | None = None


class Lineup:
    def __init__(self, lettering: Lettering) -> None:
        self.occupants: dict[Who, Occupant] = {}
        self.spotlight: Spotlight | None = None
        # Whether the last update had a session start to wait, or finish.
        self.called = False
        self.lettering = lettering
        self._namer = Namer(lettering)
        self._namings: dict[SessionKey, Naming] = {}
        self._names: dict[SessionKey, str] = {}
        self._models: dict[SessionKey, str | None] = {}
        self._states: dict[SessionKey, State] = {}
        self._finished: set[SessionKey] = set()

    def letter_in(self, lettering: Lettering) -> None:
        if lettering != self.lettering:
            self.lettering, self._namer, self._namings = lettering, Namer(lettering), {}

    def acknowledge(self, session: Session) -> None:
        self._finished.discard(session.key)

    def update(self, sessions: tuple[Session, ...], config: Config) -> None:
        # The model is unknown after /clear and /model, and a rule on it should hold until the next reply.
        self._models = {one.key: one.reading.model or self._models.get(one.key) for one in sessions}
        keyed = ((session, config.settings_for(session, self._models[session.key])) for session in sessions)
        shown = {session.key: (session, key) for session, key in keyed if not key.hide}
        self._follow_turns({one: session.state for one, (session, _) in shown.items()})
        namings = {
            one: Naming(key.label or session.name, session.branch, session.host)
            for one, (session, key) in shown.items()
        }
        if namings != self._namings:
            self._namings, self._names = namings, self._namer.names(namings)
        faces = {one: face_of(shown[one][0], self._names[one], one in self._finished) for one in shown}

        buttons = {number: rule.settings for number, rule in enumerate(config.rules) if rule.is_button}
        self.occupants = {number: Occupant(_button(key), key) for number, key in buttons.items()}
        for one, (session, key) in shown.items():
            self.occupants[one] = Occupant(faces[one], key, session)
        self.spotlight = None
        if first := max(shown, key=lambda one: urgency(shown[one][0], faces[one]), default=None):
            # The strip has room for the whole name, unless it is the shortening that tells two apart.
            name = namings[first].name
            has_twin = sum(naming.name == name for naming in namings.values()) > 1
            finished = faces[first].mood is Mood.FINISHED
            self.spotlight = spotlight_on(shown[first][0], self._names[first] if has_twin else name, finished)

    def _follow_turns(self, states: dict[SessionKey, State]) -> None:
        before, self._states = self._states, states
        at_rest = {one for one, state in states.items() if state in (State.IDLE, State.ERROR)}
        ended = {one for one in at_rest if before.get(one) is State.WORKING}
        self._finished = (self._finished & at_rest) | ended
        asking = (state is State.WAITING and before.get(one) is not state for one, state in states.items())
        self.called = bool(ended) or any(asking)


def _button(key: KeySettings) -> Button:
    return Button(key.label or (key.press[0] if key.press else ""))


def vacancies(config: Config) -> dict[int, Vacant]:
    """What each pinned key shows while it has no session."""
    pins = (rule for rule in reversed(config.rules) if not rule.settings.hide)
    return {rule.settings.position - 1: Vacant(_label(rule)) for rule in pins if rule.settings.position}


def _label(rule: Rule) -> str:
    match = rule.match
    folder = match.folders[0].rstrip("/").rpartition("/")[2] if match.folders else None
    return rule.settings.label or match.name or folder or match.host or match.model or match.entrypoint or ""
