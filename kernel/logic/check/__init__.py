"""Statements to a checked program: normal form, types and strata."""
