"""The Stream Decks that have a display."""

from msgspec import Struct

ELGATO = 0x0FD9


class DeckModel(Struct, frozen=True):
    name: str
    title: str
    driver: str  # the class in the `streamdeck` package
    product_ids: tuple[int, ...]
    rows: int
    columns: int
    key_size: tuple[int, int]
    strip_size: tuple[int, int] | None = None
    panels: int = 0  # of the strip: one for each dial

    @property
    def key_count(self) -> int:
        return self.rows * self.columns

    @property
    def dial_panel_size(self) -> tuple[int, int]:
        width, height = self.strip_size or (0, 0)
        return width // max(1, self.panels), height


MODELS = {
    model.name: model
    for model in (
        DeckModel("original", "Original", "StreamDeckOriginal", (0x60,), 3, 5, (72, 72)),
        DeckModel("mk2", "MK.2", "StreamDeckOriginalV2", (0x6D, 0x80, 0xA5, 0xB9), 3, 5, (72, 72)),
        DeckModel("mini", "Mini", "StreamDeckMini", (0x63, 0x90, 0xB3, 0xB8), 2, 3, (80, 80)),
        DeckModel("xl", "XL", "StreamDeckXL", (0x6C, 0x8F, 0xBA), 4, 8, (96, 96)),
        DeckModel("neo", "Neo", "StreamDeckNeo", (0x9A,), 2, 4, (96, 96), (248, 58), 1),
        DeckModel("plus", "Plus", "StreamDeckPlus", (0x84,), 2, 4, (120, 120), (800, 100), 4),
        DeckModel("plus-xl", "Plus XL", "StreamDeckPlusXL", (0xC6,), 4, 9, (112, 112), (1200, 100), 6),
        # The driver gives the Studio's keys as 80×120, which is wrong.
        DeckModel("studio", "Studio", "StreamDeckStudio", (0xAA,), 2, 16, (144, 112)),
    )
}
DEFAULT_MODEL = MODELS["mk2"]
