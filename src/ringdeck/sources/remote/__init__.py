"""This reads the sessions of other machines, over ssh."""
