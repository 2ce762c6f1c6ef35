"""This finds and reads a session's transcript."""
