"""Claude Code's settings files, variables and flags."""
