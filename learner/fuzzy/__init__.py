"""Fitting a fuzzy system to examples. Knows nothing of any domain."""
