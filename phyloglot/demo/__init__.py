"""A simulated language family whose true tree is known."""
