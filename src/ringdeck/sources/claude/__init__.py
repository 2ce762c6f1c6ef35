"""This machine's Claude Code, grouped by what is read."""
