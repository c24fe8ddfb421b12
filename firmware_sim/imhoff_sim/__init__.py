"""Virtual instruments, their faults, a virtual PLC and the loop test."""
