"""From a session to what its faces say."""

from ringdeck.board.faces import Button, Detail, Gauge, Mood, Notice, SessionFace, Spotlight, Tone
from ringdeck.gauge.ids import display_name, is_marked
from ringdeck.gauge.sizes import short_size, tokens_of_window
from ringdeck.model.notes import Note
from ringdeck.model.reading import Reading, WindowSource
from ringdeck.model.session import Session, State

AMBER_FROM, RED_FROM = 0.75, 0.90

NO_SESSIONS = Notice("no Claude sessions")
NO_CLAUDE = Notice("claude not found")
BROKEN_CONFIG = Notice("config error", alarm=True)
CANNOT_FOCUS = Notice("can't focus", alarm=True)
PRESS_FAILED = Notice("press failed", alarm=True)

# Most urgent first.
ALERTS = ("waiting", "near full", "finished")

_MOODS = {State.WORKING: Mood.WORKING, State.WAITING: Mood.WAITING, State.ERROR: Mood.ERROR}
_URGENCY = {Mood.WAITING: 4, Mood.ERROR: 2, Mood.FINISHED: 1, Mood.STALE: -1}


def pressure(reading: Reading) -> float:
    """How far a session is on its way to the compaction point, or to the window where there is none."""
    if reading.tokens_used is None or reading.window_source is WindowSource.DEFAULT:
        return 0
    return reading.tokens_used / (reading.compacts_at or reading.tokens_total)


def gauge_of(session: Session) -> Gauge:
    reading = session.reading
    if session.stale:
        return Gauge("stale")
    if reading.tokens_used is None or reading.pct_used is None:
        return Gauge("–")
    if reading.window_source is WindowSource.DEFAULT:
        return Gauge(short_size(reading.tokens_used), reading.pct_used, Tone.GUESS)
    way = pressure(reading)
    tone = Tone.RED if way >= RED_FROM else Tone.AMBER if way >= AMBER_FROM else Tone.CALM
    tick = min(100, 100 * reading.compacts_at / reading.tokens_total) if reading.compacts_at else None
    return Gauge(f"{reading.pct_used}%", reading.pct_used, tone, tick)


def face_of(session: Session, name: str, finished: bool) -> SessionFace:
    calm = Mood.FINISHED if finished else Mood.IDLE
    mood = Mood.STALE if session.stale else _MOODS.get(session.state, calm)
    return SessionFace(name, gauge_of(session), mood, session.host)


def detail_of(session: Session) -> Detail:
    reading = session.reading
    model = (
        display_name(reading.model) + (" 1M" if is_marked(reading.model) else "") if reading.model else "–"
    )
    return Detail(model, tokens_of_window(reading), _outlook(reading), session.branch)


def _outlook(reading: Reading) -> str:
    """What is left before compaction, or why that is not known."""
    if reading.tokens_used is None:
        return reading.note.cause if isinstance(reading.note, Note) else ""
    if reading.window_source is WindowSource.DEFAULT:
        return reading.note.cause if isinstance(reading.note, Note) else "window unknown"
    left = (reading.compacts_at or reading.tokens_total) - reading.tokens_used
    return f"{short_size(left)} left" if left > 0 else "compacts next" if reading.compacts_at else "full"


def spotlight_on(session: Session, name: str, finished: bool) -> Spotlight:
    return Spotlight(face_of(session, name, finished), detail_of(session))


def urgency(session: Session, face: SessionFace) -> tuple[int, float]:
    """Waiting, then about to compact, then failed, then finished, then the fullest."""
    return max(_URGENCY.get(face.mood, 0), 3 if face.gauge.tone is Tone.RED else -1), pressure(
        session.reading
    )


def alert_of(face: SessionFace | Button) -> str | None:
    """Why a session that is out of sight lights the pager."""
    if isinstance(face, Button):
        return None
    if face.mood is Mood.WAITING:
        return "waiting"
    if face.gauge.tone is Tone.RED:
        return "near full"
    return "finished" if face.mood is Mood.FINISHED else None
