"""A surface is where pictures go, and presses come from."""
