"""The ways that a gateway can evaluate a network."""
