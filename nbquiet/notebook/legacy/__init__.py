"""Readers of what nbquiet stored in versions 1 and 2 of its outputs."""
