"""The sessions of other machines, over ssh."""
