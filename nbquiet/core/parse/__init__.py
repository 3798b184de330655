"""Text becomes records, and each record joins a group."""
