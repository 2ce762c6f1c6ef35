"""Codex's threads: from its files, and on request from its daemon too."""
