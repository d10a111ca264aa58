"""Local rewrites, as patterns on MLIR's greedy driver."""
