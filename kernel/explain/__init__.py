"""Proofs: rebuilding them from a finished run, and showing them."""
