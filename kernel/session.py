"""A result whose facts can be changed."""

from dataclasses import dataclass

from kosumi.kernel.constraints import check_constraints
from kosumi.kernel.explain.proof import Explanation
from kosumi.kernel.logic.check.imports import UNNAMED
from kosumi.kernel.logic.check.loading import Checked
from kosumi.kernel.logic.check.rules import Row
from kosumi.kernel.logic.incremental.maintenance import Maintenance
from kosumi.kernel.result import Result
from kosumi.kernel.tables.inputs import Facts, Inputs


@dataclass(frozen=True)
class Changes:
    """The rows that came and went, for each relation that has any. False if there are none."""

    added: dict[str, list[Row]]
    removed: dict[str, list[Row]]

    def __bool__(self) -> bool:
        return bool(self.added or self.removed)


class Session(Result):
    """Made by `Program.session`. It always equals a fresh run on the facts now given."""

    def __init__(self, checked: Checked, maintenance: Maintenance, inputs: Inputs) -> None:
        super().__init__(checked, lambda: maintenance.evaluation)
        self._maintenance, self._inputs = maintenance, inputs

    def add(self, facts: Facts) -> Changes:
        return self.update(add=facts)

    def retract(self, facts: Facts) -> Changes:
        """Take back given facts. One that rules also derive stays."""
        return self.update(retract=facts)

    def update(self, *, add: Facts | None = None, retract: Facts | None = None) -> Changes:
        """Retract and then add, as one change. If it raises, the session is as it was."""
        with self._lock:
            values = self._evaluation().database.values
            new, old = (self._inputs.encode(facts or {}, values) for facts in (add, retract))
            if self._current_explainer:
                self._current_explainer.expire()
                self._current_explainer = None
            changes = Changes({}, {})
            for relation, both in self._maintenance.change(new, old, check_constraints).items():
                is_declared = self._checked.relations.get(relation.name) is relation
                for rows, words in zip((changes.added, changes.removed), both, strict=True):
                    if len(words) and is_declared and UNNAMED not in relation.qualifiers:
                        words = values.in_order(relation.types, words)
                        rows[relation.name] = values.decode(relation.types, words)
            return changes

    def why(self, fact: str) -> Explanation:
        with self._lock:
            explanation = super().why(fact)
            explanation.to_json()  # Works the steps out now, while the facts are as asked about.
            return explanation
