"""Files that may stop answering: a Poller has a Crew look at each Follower, and a Notifier hurries it."""
