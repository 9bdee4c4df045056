"""Learning and repairing logic rules from labelled rows. Knows nothing of any domain.

The names in `__all__` are its Python interface; `docs/induction.md` describes them.
"""

from kosumi.learner.induction.inducer import InducedRule, Induction, induce
from kosumi.learner.induction.labels import Confusion
from kosumi.learner.splits import Split

__all__ = ["Confusion", "InducedRule", "Induction", "Split", "induce"]
