"""One thin module per command, each imported only when its command runs."""
