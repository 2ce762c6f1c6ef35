"""This reads the threads of Codex: from its files, and on request from its daemon too."""
