"""Random graphs for the passes, and random input for the parsers."""
