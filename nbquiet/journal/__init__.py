"""The lossless log of a run: on disk, in memory, and packed into a notebook."""
