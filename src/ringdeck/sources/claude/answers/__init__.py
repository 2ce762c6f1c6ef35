"""Permission prompts: the hook that holds one open, the listener in ringdeck, and the channel between."""
