"""What `doctor` checks. Each module has one subject, and yields its findings."""
