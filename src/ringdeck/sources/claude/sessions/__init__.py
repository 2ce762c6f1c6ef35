"""Which sessions exist: the registry, and `claude agents --json`."""
