"""A Python function as an effect."""
