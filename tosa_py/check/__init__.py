"""Compare two modules on the runners that it is given. It shares nothing with the passes."""
