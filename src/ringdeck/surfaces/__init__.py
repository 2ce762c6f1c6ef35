"""Where pictures go, and presses come from."""
