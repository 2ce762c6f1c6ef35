"""This is plumbing that knows nothing of any agent or deck."""
