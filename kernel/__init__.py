"""Load, run and explain logic rules and fuzzy systems. Knows nothing of any domain.

The names in `__all__` are Kosumi's Python interface; `docs/python.md` describes them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kosumi.base.errors import FuzzyWarning, KosumiError
    from kosumi.base.limits import Limits
    from kosumi.kernel.explain.proof import Explanation, Proof
    from kosumi.kernel.fuzzy.builder import FuzzyBuilder
    from kosumi.kernel.fuzzy.system import FuzzySystem, load_fml
    from kosumi.kernel.program import Program, load
    from kosumi.kernel.result import Result
    from kosumi.kernel.session import Changes, Session
    from kosumi.kernel.tables.reading import Table

__all__ = [
    "Changes",
    "Explanation",
    "FuzzyBuilder",
    "FuzzySystem",
    "FuzzyWarning",
    "KosumiError",
    "Limits",
    "Program",
    "Proof",
    "Result",
    "Session",
    "Table",
    "load",
    "load_fml",
]


_MODULES = {
    "base.errors": ("FuzzyWarning", "KosumiError"),
    "kernel.explain.proof": ("Explanation", "Proof"),
    "kernel.fuzzy.builder": ("FuzzyBuilder",),
    "kernel.fuzzy.system": ("FuzzySystem", "load_fml"),
    "base.limits": ("Limits",),
    "kernel.program": ("Program", "load"),
    "kernel.result": ("Result",),
    "kernel.session": ("Changes", "Session"),
    "kernel.tables.reading": ("Table",),
}


def __getattr__(name: str) -> object:
    # Imported on first use, so that `kosumi --help` does not wait for numba.
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"kosumi.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
