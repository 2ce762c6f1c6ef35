"""Input: what a finger is doing, and what a press leaves on its slot."""
