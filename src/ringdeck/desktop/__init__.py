"""This carries out presses: it focuses a session's terminal, or runs a rule's command."""
