"""The Stream Decks that ringdeck opens itself, over USB."""
