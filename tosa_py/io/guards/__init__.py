"""Refuse input that would crash MLIR or its bindings."""
