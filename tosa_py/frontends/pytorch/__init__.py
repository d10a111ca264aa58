"""PyTorch networks as TOSA."""
