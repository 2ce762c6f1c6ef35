"""These pure functions turn the evidence about a session into its reading."""
