"""Pure: which session has which key, what its face says, and what a press means."""
