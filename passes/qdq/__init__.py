"""Recognizing, stripping and lowering quantize and dequantize chains."""
