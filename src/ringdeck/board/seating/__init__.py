"""Seating: the order of the sessions, and which slot each has."""
