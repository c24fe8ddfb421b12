"""The path of a sample, from readings to an estimate, with no I/O and no clock of its own."""
