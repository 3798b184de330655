"""Drive the real parts: the core, a kernel, and Jupyter in a browser."""
