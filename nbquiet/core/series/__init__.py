"""Follows the numbers of a flood cheaply: for news at once, and for a digest to read later."""
