"""The user's config: its values, and how its file is read."""
