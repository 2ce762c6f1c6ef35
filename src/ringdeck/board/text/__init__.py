"""The words on the keys, and how they are cut and set to fit."""
