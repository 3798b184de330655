"""One run in the making. `Recording` is the only way into the core."""
