"""Builds a `Summary` from what the screen hides."""
