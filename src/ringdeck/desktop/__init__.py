"""What a press does on the desktop: it focuses a session's terminal, or runs a rule's command."""
