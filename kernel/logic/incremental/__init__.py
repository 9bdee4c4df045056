"""Keeping a run's result true while its facts change."""
