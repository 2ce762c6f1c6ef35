"""The files in ringdeck's own state folder. Sources read them, and commands write them."""
