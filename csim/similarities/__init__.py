"""The measures. Each family checks its own kind of sample."""
