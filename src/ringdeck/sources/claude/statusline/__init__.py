"""What Claude Code hands to its status line."""
