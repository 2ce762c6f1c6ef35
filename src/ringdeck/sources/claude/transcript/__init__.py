"""A session's transcript: where it is, and what it says."""
