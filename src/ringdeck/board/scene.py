"""The scene, which turns what each slot stands for into its face."""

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
from ringdeck.model.devices import Role, Shape, Slot, SlotId
from ringdeck.model.faces import Blank, Face, Notice, SessionPanel, TextMetricsFor
from ringdeck.model.report import Report, Usage
from ringdeck.model.session import CLAUDE, Session


def link_of(session: Session, linked: Mapping[int, LinkedSession]) -> LinkedSession | None:
    """Return what a session's script says, if that is of the conversation that its key shows."""
    link = linked.get(session.pid or 0) if session.host is None else None
    return link if link and link.session_id == session.reading.session_id else None


class Scene(Struct, frozen=True):
    """A scene makes the slots' faces from all that is known at one moment."""

    config: Config
    metrics_for: TextMetricsFor
    report: Report
    linked: Mapping[int, LinkedSession]
    lineup: Lineup
    commands: Commands
    spans: SpanFormatter

    def face(self, slot: Slot, content: SlotContent, overlay: Overlay | None) -> Face:
        if overlay and overlay.notice:
            return overlay.notice
        match overlay.content if overlay else content:
            case SessionContent() as shown:
                return self._session_face(slot, shown, overlay is not None)
            case UsageContent() as shown:
                usage = self._find_plan_usage(shown)
                agent = usage.agent if usage else shown.agent or CLAUDE
                if overlay:
                    return describe.usage_detail(usage, self.spans, agent)
                return describe.usage_face(usage, self.config, self.spans, agent)
            case CommandButton(face=face) | face:
                return face

    def locked_face(self, content: SlotContent) -> Face:
        """Return a slot's face while the screen is locked. Only a session's has more than words."""
        if not isinstance(content, SessionContent):
            return Blank()
        session = self.lineup.shown[content.key].session
        return describe.session_face(session, (), self.config, self.spans, is_next=False).without_words()

    def place_notices(
        self, slots: list[Slot], faces: dict[SlotId, Face], broken: bool, may_cover: bool
    ) -> dict[SlotId, Face]:
        """Say on the first blank seat why it is empty, and on the last that the config is broken."""
        seats = [slot.id for slot in slots if slot.role is Role.SEAT]
        blank = [seat for seat in seats if faces[seat] == Blank()]
        notices: dict[SlotId, Face] = {}
        if blank and self.report.has_listed and not self.lineup.shown:
            notices[blank[0]] = describe.NO_SESSIONS if self.report.claude_found else describe.NO_CLAUDE
        places = blank
        if may_cover and not blank:
            places = seats or list(faces)
        if broken and places:
            notices[places[-1]] = describe.BROKEN_CONFIG
        return notices

    def _session_face(self, slot: Slot, content: SessionContent, shows_details: bool) -> Face:
        session = self.lineup.shown[content.key].session
        if shows_details:
            return describe.detail_of(session, self.spans)
        link = link_of(session, self.linked)
        words = self.commands.words_for(session)
        if isinstance(words, Notice):
            return words
        name = self.lineup.fitted_name(content.key, self.metrics_for(slot))
        face = describe.session_face(session, name, self.config, self.spans, content.is_next)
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
        wanted = content.claude_dir
        if wanted:
            return next((usage for usage in self.report.usage if Path(usage.claude_dir) == wanted), None)
        plans = (*self.report.usage[:1], *self.report.agent_usage)
        fitting = (usage for usage in plans if content.agent in (None, usage.agent))
        return max(fitting, key=lambda usage: bool(usage.periods), default=None)
