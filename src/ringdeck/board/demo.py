"""Every face, from made-up sessions that go through the real resolver."""

from ringdeck.board import describe
from ringdeck.board.faces import Button, Face, Pager, Strip, Vacant
from ringdeck.board.names import Lettering, shorten
from ringdeck.gauge.evidence import Evidence, History
from ringdeck.gauge.resolver import resolve
from ringdeck.gauge.table import built_in
from ringdeck.model.session import Session, State


def _session(
    name: str,
    tokens: int | None,
    state: State = State.IDLE,
    model: str = "claude-opus-5-6",
    host: str | None = None,
    stale: bool = False,
) -> Session:
    history = History(tokens=tokens, model=model, marker_recorded=True)
    reading = resolve(Evidence(session_id=name, history=history, version=built_in().verified_on))
    return Session(name=name, branch="fix-login", state=state, host=host, stale=stale, reading=reading)


_API = _session("api", 138_000)
_INGEST = _session("ingest", 356_000, State.WORKING)
_BILLING = _session("billing", 168_000, State.WAITING)
_GATEWAY = _session("gateway", 100_000, model="claude-opus-6")
_DOCS = _session("docs", 304_000)
_TRAIN = _session("train", 244_000, State.WORKING, host="devbox")


def demo_faces(lettering: Lettering) -> list[tuple[str, Face]]:
    """Each with its caption."""

    def face(session: Session, finished: bool = False) -> Face:
        return describe.face_of(session, shorten(session.name, lettering.fits), finished)

    return [
        ("idle", face(_API)),
        ("working", face(_session("storefront", 232_000, State.WORKING))),
        ("just finished", face(_DOCS, finished=True)),
        ("compacts soon", face(_INGEST)),
        ("waiting for you", face(_BILLING)),
        ("window unknown", face(_GATEWAY)),
        ("no reading yet", face(_session("new-idea", None))),
        ("API error", face(_session("etl", 68_000, State.ERROR, "claude-sonnet-4-6"))),
        ("long name", face(_session("payments-service-v2", 32_000))),
        ("full, no tick", face(_session("scratch", 199_500, model="claude-haiku-4-5"))),
        ("other machine", face(_TRAIN)),
        ("link lost", face(_session("eval", None, host="gpu-2", stale=True))),
        ("held", describe.detail_of(_API)),
        ("held, grey", describe.detail_of(_GATEWAY)),
        ("pager, lit", Pager(4, "1 waiting")),
        ("pager", Pager(4)),
        ("pinned, vacant", Vacant("infra")),
        ("plain button", Button("Mute")),
        ("unreadable", face(_session("notes", None, stale=True))),
        ("no terminal", describe.CANNOT_FOCUS),
        ("command failed", describe.PRESS_FAILED),
        ("broken config", describe.BROKEN_CONFIG),
        ("no sessions", describe.NO_SESSIONS),
        ("no claude", describe.NO_CLAUDE),
    ]


def demo_strips() -> list[Strip]:
    return [describe.spotlight_on(session, session.name, False) for session in (_BILLING, _GATEWAY, _TRAIN)]
