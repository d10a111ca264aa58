"""Move a permutation of channels into the weights around it."""
