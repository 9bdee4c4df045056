"""Moved to `directives`."""

from kosumi.kernel.tables.directives import check_options, path_of

__all__ = ["check_options", "path_of"]
