"""One cell's summary: when it is sent, and in which form."""
