"""Each command has one thin module here, which is imported only when the command runs."""
