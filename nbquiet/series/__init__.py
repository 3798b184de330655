"""A log's numbers as curves: their steps, their segments, and which segment did best. Pure."""
