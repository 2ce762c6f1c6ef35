"""The config's values, and which of its rules apply to a session."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from ringdeck.gauge.models import MARKER, unmarked
from ringdeck.gauge.resolver import with_configured_window
from ringdeck.model.session import HEADLESS, Session

Command = Annotated[tuple[str, ...], Meta(min_length=1)]
ALL_DECKS = "all"
PLACEHOLDERS = ("cwd", "pid", "session_id", "host")


class Match(Struct, frozen=True):
    """A match holds the globs that a session must all fit for a rule to apply."""

    folders: tuple[str, ...] = ()  # the `cwd` as written, expanded and resolved
    name: str | None = None
    model: str | None = None
    host: str | None = None
    entrypoint: str | None = None
    branch: str | None = None
    kind: str | None = None
    agent: str | None = None

    def matches(self, session: Session, model: str) -> bool:
        return (
            fits_glob(session.name, self.name)
            and (fits_glob(model, self.model) or fits_glob(unmarked(model), self.model))
            and fits_glob(session.host or "", self.host)
            and fits_glob(session.entrypoint or "", self.entrypoint)
            and fits_glob(session.branch or "", self.branch)
            and fits_glob(session.kind or "", self.kind)
            and fits_glob(session.agent, self.agent)
            and (not self.folders or any(_is_session_in_folder(session, folder) for folder in self.folders))
        )


class KeySettings(Struct, frozen=True):
    """The settings that `[[key]]` rules give to a session or a button."""

    position: int | None = None
    label: str | None = None
    window: int | None = None
    hide: bool | None = None
    press: tuple[str, ...] | None = None
    show: Literal["next", "usage"] | None = None
    # These say whose usage to show.
    claude_dir: Path | None = None
    agent: str | None = None


class Rule(Struct, frozen=True):
    """A rule is one `[[key]]` table: which sessions it is for, and what it sets."""

    match: Match
    settings: KeySettings

    @property
    def is_button(self) -> bool:
        return self.match == Match()


class Remote(Struct, frozen=True):
    """A remote is one `[[remote]]` table: another machine whose sessions get keys here."""

    host: str
    via: tuple[str, ...] | None = None
    command: str | None = None


class Config(Struct, frozen=True, kw_only=True):
    path: Path | None = None
    brightness: int = 60
    dim_after: float = 600
    measure_against: Literal["auto-compact", "model"] = "auto-compact"
    warn_at: tuple[float, float] = (75, 90)  # amber and red, in percent of the way to the tick
    decks: tuple[str, ...] = ()  # serials, or ALL_DECKS alone; with none, the first free deck
    font: Path | None = None
    claude_dirs: tuple[Path, ...] = ()
    codex_daemon: bool = False
    notify: tuple[str, ...] | None = None
    prompts: tuple[str, ...] = ("continue",)  # that the menu offers
    rules: tuple[Rule, ...] = ()
    remotes: tuple[Remote, ...] = ()

    def apply_window(self, session: Session) -> Session:
        """Return a local session measured as `window` rules and `measure_against` say."""
        window = self.settings_for(session).window if self.rules else None
        reading = with_configured_window(session.reading, window, self.measure_against == "model")
        return session if reading is session.reading else replace(session, reading=reading)

    def settings_for(self, session: Session, last_model: str | None = None) -> KeySettings:
        """Return what the rules set for a session. For each setting, the first rule that has it wins."""
        model = session.reading.model or last_model or ""
        matching = [
            rule.settings for rule in self.rules if not rule.is_button and rule.match.matches(session, model)
        ]
        matching.append(KeySettings(hide=session.entrypoint in HEADLESS))
        settings = {}
        for setting in KeySettings.__struct_fields__:
            values = (getattr(given, setting) for given in matching)
            settings[setting] = next((value for value in values if value is not None), None)
        return KeySettings(**settings)


def fits_glob(text: str, glob: str | None) -> bool:
    """Return whether the text fits the glob, in any letter case. With no glob, all text fits."""
    if glob is None:
        return True
    text = text.casefold()
    glob = glob.casefold()
    # Brackets are a glob's character class, but also part of some names and of the [1m] marker.
    return text == glob or fnmatchcase(text, glob.replace(MARKER, "[[]1m]"))


def _is_session_in_folder(session: Session, folder: str) -> bool:
    if session.host and folder.startswith("~/"):
        folder = "*" + folder[1:]  # that machine's home is not known here
    cwd = (session.cwd or "").replace("\\", "/") + "/"
    return cwd.casefold().startswith(folder.casefold()) or fits_glob(cwd, folder + "*")
