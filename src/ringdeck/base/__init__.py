"""Plumbing that knows nothing of Claude Code or decks."""
