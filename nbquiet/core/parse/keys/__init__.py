"""A *key* stands for all lines that need not be told apart, so that a flood is parsed once."""
