"""`--tosa-simplify`, with one file for each family of patterns, and `--tosa-fold-batch-norm`."""
