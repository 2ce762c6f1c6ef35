"""Keys inside Elgato's Stream Deck app, or OpenDeck."""
