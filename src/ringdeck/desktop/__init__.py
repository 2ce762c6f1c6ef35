"""The desktop around the deck: terminals to focus, and the login service."""
