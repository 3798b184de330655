"""Everything that touches IPython. `hooks` opens with the table of threads."""
