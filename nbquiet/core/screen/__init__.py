"""The commands that bring the reader's screen nearer to the layout."""
