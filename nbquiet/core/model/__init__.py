"""What the core remembers of a cell: its records, their groups, and which of them flood."""
