"""Output becomes messages here. They are batched, thinned and recorded on their way out."""
