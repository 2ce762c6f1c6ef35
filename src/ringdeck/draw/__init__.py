"""Faces to pixels."""
