"""Runs whose facts fall into independent cases, split across machines."""
