"""Checking the wiring of a gateway before it runs."""
