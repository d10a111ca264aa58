"""What floats can become in integers. Quantizing and integer lowering both go by this."""
