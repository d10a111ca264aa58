"""The ways in and out: PyTorch and ONNX become TOSA through torch-mlir, and a module is saved."""
