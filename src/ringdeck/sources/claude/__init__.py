"""This reads this machine's Claude Code. `source` has one config folder, and `tracker` one process."""
