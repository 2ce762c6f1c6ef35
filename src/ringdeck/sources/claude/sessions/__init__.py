"""This finds out which sessions exist, from the registry and from `claude agents --json`."""
