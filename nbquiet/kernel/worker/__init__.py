"""Only the worker calls this code. It does all the folding and all the sending."""
