"""Following files that may stop answering. A poll is the truth, and a notification wakes it early."""
