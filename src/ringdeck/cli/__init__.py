"""The commands. Each has one thin module, which is imported only when the command runs."""
