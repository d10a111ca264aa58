"""Vector kernels for CPUs: their generator, and one record for each instruction set."""
