"""What is true now. Each source reads on threads of its own, and publishes its newest frozen value."""
