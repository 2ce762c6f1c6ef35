"""Finding and reading a session's transcript."""
