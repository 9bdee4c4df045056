"""Moved to `reading`."""

from kosumi.kernel.tables.reading import read_numbers

__all__ = ["read_numbers"]
