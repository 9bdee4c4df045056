"""The parts of a relation that no edit can reach, though it reaches the rest.

Where each rule writes a constant in one column, as `fits("fml1", …)` does, the rows with a value
come from the rules with that value alone.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kosumi.app.tools.authoring.edits import Edits, Version
from kosumi.kernel.inspect.rules import Row, Rule, atoms
from kosumi.kernel.inspect.text import Constant, Value


class Slice(NamedTuple):
    """The rows with one of `values` in the column. `reads` is what the other rules read."""

    column: int
    values: frozenset[Value]
    reads: set[str]

    def has_rule(self, rule: Rule) -> bool:
        return _constant(rule, self.column) in self.values

    def of(self, rows: Iterable[Row]) -> list[Row]:
        return [row for row in rows if row[self.column] in self.values]


def settled_slices(edits: Edits, versions: Sequence[Version]) -> dict[str, Slice]:
    rules: dict[str, list[tuple[Rule, set[str]]]] = {}
    for version in versions:
        for rule in version.checked.rules:
            reads = {version.key(atom.relation) for atom in atoms(rule.body)}
            rules.setdefault(version.key(rule.relation), []).append((rule, reads))
    otherwise_edited = {*edits.of_declaration, *(key for key, _ in edits.of_fact)}
    return {
        key: found
        for key, some in rules.items()
        if edits.upstream(key) and key not in otherwise_edited
        if (found := next(_slices(edits, some), None))
    }


def _slices(edits: Edits, rules: Sequence[tuple[Rule, set[str]]]) -> Iterator[Slice]:
    reached = [r for r, reads in rules if r in edits.of_rule or any(map(edits.upstream, reads))]
    for column in range(rules[0][0].relation.key_width):
        constants = [_constant(rule, column) for rule, _ in rules]
        values = set(constants) - {_constant(rule, column) for rule in reached}
        if values and None not in constants:
            others = (reads for rule, reads in rules if _constant(rule, column) not in values)
            settled = frozenset(value for value in values if value is not None)
            yield Slice(column, settled, set().union(*others))


def _constant(rule: Rule, column: int) -> Value | None:
    term = rule.head[column]
    return term.value if isinstance(term, Constant) else None
