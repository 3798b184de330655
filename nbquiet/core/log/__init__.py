"""Reads every line, a page at a time. It counts exactly, and keeps the lines that deserve a look."""
