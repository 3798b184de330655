"""Reads notebooks and journals of version 3, which saved only what a cell did not draw."""
