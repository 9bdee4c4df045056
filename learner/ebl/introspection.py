"""The second step: choosing the facts that are worth explaining, by `introspection.dl`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from kosumi.kernel import Program
from kosumi.kernel.inspect.rules import Relation, Row
from kosumi.learner.ebl.learned import LearnedRule
from kosumi.learner.ebl.theory import ROUNDING, Fact


class Anticipation:
    """For each key of one example, the greatest degree that a learned rule gives, and which."""

    def __init__(self) -> None:
        self._best: dict[Relation, dict[Row, tuple[float, LearnedRule]]] = defaultdict(dict)

    def add(self, rule: LearnedRule, degrees: Mapping[Row, float]) -> None:
        best = self._best[rule.rule.relation]
        best |= {
            key: (d, rule) for key, d in degrees.items() if key not in best or best[key][0] < d
        }

    def degree(self, fact: Fact) -> float | None:
        found = self._best[fact.relation].get(fact.key)
        return found and (fact.degree if abs(found[0] - fact.degree) <= ROUNDING else found[0])

    def rule(self, fact: Fact) -> LearnedRule | None:
        """One that gives the fact at its full degree."""
        found = self._best[fact.relation].get(fact.key)
        return found[1] if found and found[0] >= fact.degree - ROUNDING else None


def introspect(metarules: Program, facts: Sequence[Fact], anticipation: Anticipation) -> list[Fact]:
    degrees = enumerate(map(anticipation.degree, facts))
    given = {
        "deduced": [(n, fact.relation.name, fact.degree) for n, fact in enumerate(facts)],
        "anticipated": [(n, degree) for n, degree in degrees if degree is not None],
    }
    chosen = {row[0] for row in metarules.run(given)["explain"]}
    return [fact for n, fact in enumerate(facts) if n in chosen]
