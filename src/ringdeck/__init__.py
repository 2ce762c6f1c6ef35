"""How full a Claude Code session's context window is, and where that number came from."""

# The status line runs after every reply and cannot afford these imports (nor `typing`),
# so each name loads on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ringdeck.library import read_context, resolve_window
    from ringdeck.model.reading import Reading, Window, WindowSource

__all__ = ["Reading", "Window", "WindowSource", "read_context", "resolve_window"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'ringdeck' has no attribute {name!r}")
    from ringdeck import library

    return getattr(library, name)


def __dir__() -> list[str]:
    return __all__
