"""ringdeck keeps these files in its own state folder. Sources read them, and commands write them."""
