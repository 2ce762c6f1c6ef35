"""Each source reads what is true now, on threads of its own, and publishes its newest frozen value."""
