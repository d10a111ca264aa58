"""Convert the aten ops that torch-mlir's own conversion to TOSA gets wrong, for both frontends."""
