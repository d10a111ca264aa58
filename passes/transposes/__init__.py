"""Removing transposes: one rule table, one editor, two planners."""
