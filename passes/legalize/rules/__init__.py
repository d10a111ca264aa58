"""The built-in rules. Each module registers its own as it is imported."""
