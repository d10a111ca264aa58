"""Read TOSA as other releases of LLVM, and other tools, spell it."""
