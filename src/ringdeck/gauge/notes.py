"""Why a reading is grey or absent. Each note is `cause: fix`; a held key shows the cause alone."""

_INSTALL = "run `ringdeck statusline install`"

NO_REPLY = "No reply yet: the next reply gives a reading."
COMPACTED = "Just compacted: the next reply gives a reading."
NEW_MODEL = "Unknown model: run `ringdeck calibrate` to ask Claude Code for its window."
OTHER_VENDOR = "Not a Claude model: set `window` in a [[key]] rule of the config."
NO_DEFAULT = "Half calibrated: unset DISABLE_COMPACT and run `ringdeck calibrate` again."
MARKER_UNRECORDED = f"200k or 1M?: this session does not record which; {_INSTALL}."
MODEL_CHANGED = "Model changed: the next reply tells which one."
SETTINGS_CHANGED = f"Settings changed: a running session may not follow them; restart it, or {_INSTALL}."
SHARED = f"Open twice: two processes write this transcript; close one and send a prompt, or {_INSTALL}."
OVER_MODEL_WINDOW = f"Over its window: the model's window is larger than ringdeck thinks; {_INSTALL}."
WINDOW_RAISED = f"Window raised: Claude Code does not record by how much; {_INSTALL}."
OFF_THE_SCALE = "Off the scale: Claude Code's percentage fits no known window; see the next reply."


def cause(note: str) -> str:
    return note.partition(": ")[0]
