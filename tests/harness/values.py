"""Values for the tests of the pure parts."""

from pathlib import Path

from ringdeck.config.parse import parse_config
from ringdeck.gauge.evidence import Evidence, History, Switches
from ringdeck.gauge.resolver import resolve
from ringdeck.model.session import Session, State
from tests.harness.records import OPUS, VERSION


def evidence(tokens=138_000, model=OPUS, *, history=None, switches=None, **fields):
    facts = {"tokens": tokens, "model": model, "marker_recorded": True, "replied_at": 100.0} | (history or {})
    fields = {"version": VERSION} | fields
    return Evidence(session_id="id", history=History(**facts), switches=Switches(**switches or {}), **fields)


def session(pid, name=None, tokens=138_000, model=OPUS, state=State.IDLE, **fields):
    name = name or f"s{pid}"
    fields = {"cwd": f"/work/{name}"} | fields
    return Session(pid=pid, name=name, state=state, reading=resolve(evidence(tokens, model)), **fields)


def config(toml=""):
    return parse_config(toml.encode(), Path("/config/config.toml"))
