"""What the loop needs of a place that shows pictures."""

from collections.abc import Mapping
from typing import Protocol

from msgspec import Struct
from PIL import Image

from ringdeck.board.devices import Device, SlotId
from ringdeck.config.values import Config
from ringdeck.model.problems import Problem


class Frame(Struct, frozen=True):
    """All that one device shows. An image that has not changed is the same object as in the last frame."""

    images: Mapping[SlotId, Image.Image]
    brightness: int = 100
    has_pages: bool = False
    # Set while an answer view is open. The surface posts ViewSent once it has sent all of such a frame.
    view: int | None = None


class Surface(Protocol):
    """It is made with the loop's inbox. It posts controls there, and rings when an attribute changes.

    Only `close` may wait: the writing is done by threads of the surface's own.
    """

    @property
    def devices(self) -> tuple[Device, ...]:
        """Those that are there now, in the order in which their slots are counted."""

    @property
    def problems(self) -> tuple[Problem, ...]: ...

    @property
    def has_ended(self) -> bool:
        """Whether the loop should end too, as when the plugin's app has gone."""

    def configure(self, config: Config) -> None: ...

    def show(self, frames: Mapping[str, Frame]) -> None:
        """By device id. Only the newest counts, and a device or slot that has gone since is skipped."""

    def close(self) -> None:
        """Clears what could pass for live, which a file that the user asked for does not.

        It gives up on a stuck device within 2 s.
        """
