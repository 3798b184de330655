"""Only ipykernel's I/O thread runs this code, so it never waits."""
