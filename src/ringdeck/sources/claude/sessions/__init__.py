"""Which sessions exist, by the registry and by `claude agents --json`."""
