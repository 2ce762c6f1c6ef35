"""From what each slot stands for to its face."""

from pathlib import Path

from msgspec import Struct

from ringdeck.board import describe
from ringdeck.board.describe import SpanFormatter
from ringdeck.board.devices import Role, Shape, Slot, SlotId
from ringdeck.board.faces import Blank, Face, SessionPanel, TextMetricsFor
from ringdeck.board.lineup import Lineup
from ringdeck.board.placement import OfButton, OfSession, OfUsage, Subject
from ringdeck.board.presses import Overlay
from ringdeck.config.values import Config
from ringdeck.model.report import Report, Usage


class Scene(Struct, frozen=True):
    """All that the faces are made from, at one moment."""

    config: Config
    metrics_for: TextMetricsFor
    report: Report
    lineup: Lineup
    spans: SpanFormatter

    def face(self, slot: Slot, subject: Subject, overlay: Overlay | None) -> Face:
        if overlay:
            return overlay.notice or self._details(overlay.subject)
        match subject:
            case OfSession():
                return self._session(slot, subject)
            case OfUsage():
                return describe.usage_face(self._usage(subject), self.config, self.spans)
            case OfButton():
                return subject.face
        return subject

    def notices(
        self, slots: list[Slot], faces: dict[SlotId, Face], broken: bool, may_cover: bool
    ) -> dict[SlotId, Face]:
        """Why there is nothing to show, on the first blank slot; and a broken config, on the last."""
        seats = [slot.id for slot in slots if slot.role is Role.SEAT]
        blank = [seat for seat in seats if faces[seat] == Blank()]
        notices: dict[SlotId, Face] = {}
        if blank and self.report.has_listed and not self.lineup.occupants:
            notices[blank[0]] = describe.NO_SESSIONS if self.report.claude_found else describe.NO_CLAUDE
        if broken and (places := blank or (may_cover and (seats or list(faces)))):
            notices[places[-1]] = describe.BROKEN_CONFIG
        return notices

    def _session(self, slot: Slot, subject: OfSession) -> Face:
        session = self.lineup.occupants[subject.key].session
        name = self.lineup.names.of(subject.key, self.metrics_for(slot))
        face = describe.face_of(session, name, self.config, self.spans, subject.is_next)
        return SessionPanel(face, describe.detail_of(session)) if slot.id.shape is Shape.PANEL else face

    def _details(self, subject: OfSession | OfUsage | OfButton) -> Face:
        match subject:
            case OfSession():
                return describe.detail_of(self.lineup.occupants[subject.key].session)
            case OfUsage():
                return describe.usage_detail(self._usage(subject), self.spans)
        return subject.face

    def _usage(self, subject: OfUsage) -> Usage | None:
        wanted = subject.claude_dir
        return next(
            (usage for usage in self.report.usage if wanted is None or Path(usage.claude_dir) == wanted), None
        )
