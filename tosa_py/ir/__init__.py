"""All that knows the quirks of the MLIR bindings."""
