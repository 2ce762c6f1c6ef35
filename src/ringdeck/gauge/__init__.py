"""The gauge: pure functions from the evidence about a session to its reading."""
