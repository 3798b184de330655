"""The numbers in a line: where they stand, what they are called, and what they measure."""
