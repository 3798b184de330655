"""Turns a finished run into the outputs that a notebook saves."""
