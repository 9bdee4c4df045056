"""Fuzzy systems in files. Every format is read by way of FML, so all get the same checks."""
