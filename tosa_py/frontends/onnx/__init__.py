"""ONNX models as TOSA."""
