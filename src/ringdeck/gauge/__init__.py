"""Pure: from the evidence about a session to its reading."""
