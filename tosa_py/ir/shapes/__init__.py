"""Shapes that are open: what follows from those of the arguments, and writing that into the IR."""
