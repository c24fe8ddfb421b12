"""The three papers' experiments, each by its own protocol, on the nearest public data."""
