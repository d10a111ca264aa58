"""Exact rewrites of integer TOSA into the forms that a device runs fastest."""
