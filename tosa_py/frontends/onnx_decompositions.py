"""How to spell the ONNX ops that torch-mlir cannot lower to TOSA with those that it can."""

DECOMPOSITIONS: dict = {}
