"""The board decides, with no I/O, which session has which key, what it says, and what a press means."""
