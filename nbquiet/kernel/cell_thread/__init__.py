"""Only a thread that runs cells calls this code: loading, magics, and each cell's start and end."""
