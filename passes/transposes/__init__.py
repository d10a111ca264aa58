"""Removing transposes: one rule table, one rewriter, two planners."""
