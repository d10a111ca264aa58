"""Split a function between a device and its host."""
