"""Choosing the work: the order of conditions, and magic sets."""
