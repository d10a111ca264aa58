"""Compare an imported module with its source."""
