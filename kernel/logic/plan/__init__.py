"""Checked rules to the executor's code."""
