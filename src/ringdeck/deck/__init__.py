"""Pixels to a device or a PNG, and presses back."""
