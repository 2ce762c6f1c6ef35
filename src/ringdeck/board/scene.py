"""The scene, which turns what each slot stands for into its face."""

from pathlib import Path

from msgspec import Struct

from ringdeck.board.input.overlays import Overlay
from ringdeck.board.seating.lineup import Lineup
from ringdeck.board.seating.placement import CommandButton, SessionContent, SlotContent, UsageContent
from ringdeck.board.text import describe
from ringdeck.board.text.describe import SpanFormatter
from ringdeck.board.views.acting import Acting
from ringdeck.config.values import Config
from ringdeck.model.devices import Role, Shape, Slot, SlotId
from ringdeck.model.faces import Blank, Face, SessionFace, SessionPanel, TextMetricsFor
from ringdeck.model.report import Report, Usage
from ringdeck.model.session import CLAUDE


class Scene(Struct, frozen=True):
    """A scene makes the slots' faces from all that is known at one moment."""

    config: Config
    metrics_for: TextMetricsFor
    report: Report
    lineup: Lineup
    acting: Acting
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
            return describe.detail_of(session)
        name = self.lineup.fitted_name(content.key, self.metrics_for(slot))
        own = describe.session_face(session, name, self.config, self.spans, content.is_next)
        face = self.acting.cover(content.key, own)
        if slot.id.shape is Shape.PANEL and isinstance(face, SessionFace):
            return SessionPanel(face, describe.detail_of(session))
        return face

    def _find_plan_usage(self, content: UsageContent) -> Usage | None:
        wanted = content.claude_dir
        if wanted:
            return next((usage for usage in self.report.usage if Path(usage.claude_dir) == wanted), None)
        plans = (*self.report.usage[:1], *self.report.agent_usage)
        fitting = (usage for usage in plans if content.agent in (None, usage.agent))
        return max(fitting, key=lambda usage: bool(usage.periods), default=None)
