"""What the status line and the answer hook both need in order to install themselves."""
