"""Everything that ringdeck writes outside its own folders is installed and removed here."""
