"""Claude Code on this machine. `source` has one config folder, and `tracker` one process."""
