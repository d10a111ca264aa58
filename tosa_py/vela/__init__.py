"""Arm's compiler for the Ethos-U: its driver, its files, and a simulator of what it emits."""
