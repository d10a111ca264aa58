"""`tosa_py.compile`: kernels, the stock lowering for the rest, buffers and threads."""
