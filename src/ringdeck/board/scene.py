"""From what each slot stands for to its face."""

from pathlib import Path

from msgspec import Struct

from ringdeck.board import describe
from ringdeck.board.clock import Clock
from ringdeck.board.faces import Blank, Face, SessionPanel
from ringdeck.board.lettering import LetteringFor
from ringdeck.board.lineup import Lineup
from ringdeck.board.overlays import Overlay
from ringdeck.board.placement import OfButton, OfSession, OfUsage, Subject
from ringdeck.board.slots import Role, Shape, Slot, SlotId
from ringdeck.config.values import Config
from ringdeck.model.report import Report
from ringdeck.model.usage import Usage


class Scene(Struct, frozen=True):
    """All that the faces are made from, at one moment."""

    config: Config
    lettering_for: LetteringFor
    report: Report
    lineup: Lineup
    clock: Clock

    def face(self, slot: Slot, subject: Subject, overlay: Overlay | None) -> Face:
        if overlay:
            return overlay.notice or self._details(overlay.subject)
        match subject:
            case OfSession():
                return self._session(slot, subject)
            case OfUsage():
                return describe.usage_face(self._usage(subject), self.config, self.clock)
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
        name = self.lineup.names.of(subject.key, self.lettering_for(slot))
        face = describe.face_of(session, name, self.config, self.clock, subject.is_next)
        return SessionPanel(face, describe.detail_of(session)) if slot.id.shape is Shape.PANEL else face

    def _details(self, subject: OfSession | OfUsage | OfButton) -> Face:
        match subject:
            case OfSession():
                return describe.detail_of(self.lineup.occupants[subject.key].session)
            case OfUsage():
                return describe.usage_detail(self._usage(subject), self.clock)
        return subject.face

    def _usage(self, subject: OfUsage) -> Usage | None:
        wanted = subject.claude_dir
        return next(
            (usage for usage in self.report.usage if wanted is None or Path(usage.claude_dir) == wanted), None
        )
