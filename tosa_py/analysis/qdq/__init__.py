"""Recognize quantize and dequantize chains. `recognize.py` is the entry."""
