"""This turns what each slot stands for into its face."""

from pathlib import Path

from msgspec import Struct

from ringdeck.board.input.presses import Overlay
from ringdeck.board.seating.lineup import Lineup
from ringdeck.board.seating.placement import CommandButton, SessionContent, SlotContent, UsageContent
from ringdeck.board.text import describe
from ringdeck.board.text.describe import SpanFormatter
from ringdeck.config.values import Config
from ringdeck.model.devices import Role, Shape, Slot, SlotId
from ringdeck.model.faces import Blank, Face, SessionPanel, TextMetricsFor
from ringdeck.model.report import Report, Usage


class Scene(Struct, frozen=True):
    """A scene makes the slots' faces from all that is known at one moment."""

    config: Config
    metrics_for: TextMetricsFor
    report: Report
    lineup: Lineup
    spans: SpanFormatter

    def face(self, slot: Slot, content: SlotContent, overlay: Overlay | None) -> Face:
        if overlay:
            return overlay.notice or self._details_face(overlay.content)
        match content:
            case SessionContent():
                return self._session_face(slot, content)
            case UsageContent():
                return describe.usage_face(
                    self._find_plan_usage(content), self.config, self.spans, content.agent
                )
            case CommandButton():
                return content.face
        return content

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

    def _session_face(self, slot: Slot, content: SessionContent) -> Face:
        session = self.lineup.shown[content.key].session
        name = self.lineup.fitted_name(content.key, self.metrics_for(slot))
        face = describe.session_face(session, name, self.config, self.spans, content.is_next)
        return SessionPanel(face, describe.detail_of(session)) if slot.id.shape is Shape.PANEL else face

    def _details_face(self, content: SessionContent | UsageContent | CommandButton) -> Face:
        match content:
            case SessionContent():
                return describe.detail_of(self.lineup.shown[content.key].session)
            case UsageContent():
                return describe.usage_detail(self._find_plan_usage(content), self.spans, content.agent)
        return content.face

    def _find_plan_usage(self, content: UsageContent) -> Usage | None:
        wanted = content.claude_dir
        for usage in (*self.report.usage, *self.report.agent_usage):
            if usage.agent == content.agent and (wanted is None or Path(usage.claude_dir) == wanted):
                return usage
        return None
