"""Rewriting ops into what a target can run."""
