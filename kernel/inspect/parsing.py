"""The parser alone, for a command that has no time to import the rest of `text`."""

# ruff: noqa: F401
# mypy: implicit-reexport
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.parser import parse
