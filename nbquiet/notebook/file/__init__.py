"""Notebooks and side files on disk."""
