"""The pure core: text in, decisions out. It has no IPython, I/O, thread or clock."""
