"""The board's inputs, and the scene, which turns what each slot stands for into its face."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.board.input.overlays import Overlay
from ringdeck.board.seating.lineup import Lineup
from ringdeck.board.seating.placement import CommandButton, SessionContent, SlotContent, UsageContent
from ringdeck.board.text import describe
from ringdeck.board.text.describe import SpanFormatter
from ringdeck.board.views.commands import Commands
from ringdeck.config.values import Config
from ringdeck.model.acts import LinkedSession
from ringdeck.model.devices import Device, Role, Shape, Slot, SlotId
from ringdeck.model.faces import Blank, Face, Notice, SessionPanel, TextMetricsFor
from ringdeck.model.report import Report, Usage
from ringdeck.model.session import CLAUDE, Session


class Inputs(Struct, frozen=True, kw_only=True):
    """The newest value of every source, and the surface's devices."""

    config: Config
    metrics_for: TextMetricsFor
    config_error: str | None = None
    report: Report = Report(has_listed=False)
    linked: Mapping[int, LinkedSession] = {}  # by pid
    devices: tuple[Device, ...] = ()
    is_locked: bool = False  # the screen

    def link_of(self, session: Session) -> LinkedSession | None:
        """Return what a session's script says, if that is of the conversation that its key shows."""
        link = self.linked.get(session.pid or 0) if session.host is None else None
        return link if link and link.session_id == session.reading.session_id else None


class Scene(Struct, frozen=True):
    """A scene makes the slots' faces from all that is known at one moment."""

    inputs: Inputs
    lineup: Lineup
    overlays: Mapping[SlotId, Overlay]
    commands: Commands
    spans: SpanFormatter

    def faces(self, contents: Mapping[SlotId, SlotContent], may_cover: bool) -> dict[SlotId, Face]:
        """Return each slot's face. With `may_cover`, word of a broken config may hide a session."""
        if self.inputs.is_locked:
            return {slot: self._locked_face(content) for slot, content in contents.items()}
        slots = [slot for device in self.inputs.devices for slot in device.slots]
        faces = {slot.id: self._face(slot, contents[slot.id]) for slot in slots}
        seats = [slot.id for slot in slots if slot.role is Role.SEAT]
        blank = [seat for seat in seats if faces[seat] == Blank()]
        report = self.inputs.report
        if blank and report.has_listed and not self.lineup.shown:
            faces[blank[0]] = describe.NO_SESSIONS if report.claude_found else describe.NO_CLAUDE
        places = blank
        if may_cover and not blank:
            places = seats or list(faces)
        if self.inputs.config_error is not None and places:
            faces[places[-1]] = describe.BROKEN_CONFIG
        return faces

    def _face(self, slot: Slot, content: SlotContent) -> Face:
        overlay = self.overlays.get(slot.id)
        if overlay and overlay.notice:
            return overlay.notice
        match content:
            case SessionContent() if overlay:
                return describe.detail_of(self.lineup.shown[content.key].session, self.spans)
            case SessionContent():
                return self._session_face(slot, content)
            case UsageContent():
                usage = self._find_plan_usage(content)
                agent = usage.agent if usage else content.agent or CLAUDE
                if overlay:
                    return describe.usage_detail(usage, self.spans, agent)
                return describe.usage_face(usage, self.inputs.config, self.spans, agent)
            case CommandButton(face=face) | face:
                return face

    def _locked_face(self, content: SlotContent) -> Face:
        """Return a slot's face while the screen is locked. Only a session's has more than words."""
        if not isinstance(content, SessionContent):
            return Blank()
        session = self.lineup.shown[content.key].session
        return describe.session_face(session, (), self.inputs.config, self.spans).without_words()

    def _session_face(self, slot: Slot, content: SessionContent) -> Face:
        session = self.lineup.shown[content.key].session
        link = self.inputs.link_of(session)
        words = self.commands.words_for(session)
        if isinstance(words, Notice):
            return words
        name = self.lineup.fitted_name(content.key, self.inputs.metrics_for(slot))
        face = describe.session_face(session, name, self.inputs.config, self.spans, content.is_next)
        if words:
            face = replace(face, words=words, age="")
        elif link and len(link.requests) > 1:
            face = replace(face, words=f"{len(link.requests)} requests")
        if slot.id.shape is not Shape.PANEL:
            return face
        # A panel has room for the cache only in place of the model.
        spans = None if face.cache_minutes is None else self.spans
        return SessionPanel(face, describe.detail_of(session, spans))

    def _find_plan_usage(self, content: UsageContent) -> Usage | None:
        report = self.inputs.report
        if wanted := content.claude_dir:
            return next((usage for usage in report.usage if Path(usage.claude_dir) == wanted), None)
        plans = (*report.usage[:1], *report.agent_usage)
        fitting = (usage for usage in plans if content.agent in (None, usage.agent))
        return max(fitting, key=lambda usage: bool(usage.periods), default=None)
