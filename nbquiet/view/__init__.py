"""What a reader sees: one summary model, its text and HTML renderers, and pages of a log."""
