"""The plugin for Elgato's app and OpenDeck is a folder, which ringdeck writes itself."""
