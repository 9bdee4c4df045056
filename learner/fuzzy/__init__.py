"""Learning fuzzy systems from tables, and tuning them. Knows nothing of any domain.

The names in `__all__` are its Python interface; `docs/induction.md` describes them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kosumi.learner.fuzzy.estimators import FuzzyClassifier, FuzzyRegressor
    from kosumi.learner.fuzzy.inducer import FuzzyInduction, induce_fuzzy

__all__ = ["FuzzyClassifier", "FuzzyInduction", "FuzzyRegressor", "induce_fuzzy"]


def __getattr__(name: str) -> object:
    # Imported on first use, since only the estimators need scikit-learn.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "estimators" if name in ("FuzzyClassifier", "FuzzyRegressor") else "inducer"
    return getattr(import_module(f"{__name__}.{module}"), name)
