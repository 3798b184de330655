"""What a line is: escapes, headers, words, numbers, tracebacks and known tools. Pure."""
