"""Plumbing that knows nothing of any agent or deck."""
