"""Who needs you, and what you have seen of that. Every ringdeck on a machine agrees on it."""
