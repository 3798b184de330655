"""Any thread may call this code."""
