"""This package drives the Stream Decks that ringdeck opens itself, over USB."""
