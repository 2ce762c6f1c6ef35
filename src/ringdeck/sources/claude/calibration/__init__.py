"""Windows measured by asking Claude Code."""
