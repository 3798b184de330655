"""Lines that are one message form a group, which has a pattern."""
