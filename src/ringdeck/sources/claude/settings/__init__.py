"""This reads Claude Code's settings files, variables and flags."""
