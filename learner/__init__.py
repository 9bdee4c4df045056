"""Learners: programs that write rules or weights."""
