"""Vector kernels for x86 CPUs, and the JIT that runs them."""
