"""What the loop needs of a place that shows pictures."""

from collections.abc import Mapping
from typing import Protocol

from msgspec import Struct
from PIL import Image

from ringdeck.config.values import Config
from ringdeck.model.devices import Device, SlotId
from ringdeck.model.report import Problem


class Frame(Struct, frozen=True):
    """A frame has all the images of one device. An unchanged one is the same object as in the last frame."""

    images: Mapping[SlotId, Image.Image]
    brightness: int = 100
    has_pages: bool = False
    # Set while a view is open. The surface posts ViewSent once it has sent all the images.
    view: int | None = None


class Surface(Protocol):
    """A surface shows frames, posts device events to the loop's inbox, and wakes it at any change.

    Only `close` may wait: the writing is done by threads of the surface's own.
    """

    has_ended: bool = False  # so the loop should end too, as when the plugin's app has gone
    has_other_pages: bool = False  # keys that have gone may only be on a page that is out of sight

    @property
    def devices(self) -> tuple[Device, ...]:
        """Return the devices that are there now, in the order in which their slots are counted."""

    @property
    def problems(self) -> tuple[Problem, ...]: ...

    def configure(self, config: Config) -> None:
        """Take a new config. Only the USB decks have settings."""
        return

    def show(self, frames: Mapping[str, Frame]) -> None:
        """Show a frame on each device, by its id. Only the newest counts, and what has gone is skipped."""

    def close(self) -> None:
        """Clear what could pass for live, and give up on a stuck device within 2 s."""
