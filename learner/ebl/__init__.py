"""Explanation-based learning on any rule file. Knows nothing of any domain.

The names in `__all__` are its Python interface; `docs/learning.md` describes them.
"""

from kosumi.learner.ebl.examples import Example, read_examples
from kosumi.learner.ebl.learned import LearnedRule
from kosumi.learner.ebl.learner import Learner
from kosumi.learner.ebl.reordering import reorder
from kosumi.learner.ebl.settings import Settings
from kosumi.learner.ebl.theory import Theory

__all__ = ["Example", "LearnedRule", "Learner", "Settings", "Theory", "read_examples", "reorder"]
