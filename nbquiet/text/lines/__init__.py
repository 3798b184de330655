"""What one line says about itself: its header, its words, and whether a known tool wrote it."""
