"""ringdeck's keys inside Elgato's Stream Deck app, or OpenDeck."""
