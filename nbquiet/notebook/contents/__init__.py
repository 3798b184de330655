"""What a cell contains, and which part of that is drawn."""
