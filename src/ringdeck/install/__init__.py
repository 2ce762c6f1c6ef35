"""All that ringdeck writes outside its own folders. It removes only what it can tell that it made."""
