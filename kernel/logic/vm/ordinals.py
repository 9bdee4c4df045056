"""Numbering a run's symbols much as Soufflé does, for a program whose `ord` can see the numbers.

Soufflé leaves the order unspecified, but programs break ties by it. It takes the constants of one
stratum after another, by the names of their relations, and then each input row from left to right.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kosumi.base.jit import Array
from kosumi.kernel.logic.check.column_types import Branch
from kosumi.kernel.logic.check.loading import Checked
from kosumi.kernel.logic.check.rules import Relation, is_call, terms_in
from kosumi.kernel.logic.syntax.tree import SYMBOL, Constant
from kosumi.kernel.logic.vm.values import Values


def uses_ord(program: Checked) -> bool:
    return any(is_call(term, "ord") for rule in program.rules for term in terms_in(rule))


def renumbered(
    program: Checked, values: Values, given: dict[Relation, Array]
) -> tuple[Values, dict[Relation, Array]]:
    fresh, moved = Values(), {}
    fresh.intern([*_symbols(_constants(program))])
    for relation in sorted(given, key=lambda relation: relation.name):
        types, words = relation.types, given[relation]
        cells = words[:, [i for i, type_ in enumerate(types) if type_ == SYMBOL]].ravel()
        firsts = cells[np.sort(np.unique(cells, return_index=True)[1])]
        fresh.intern([*map(values.symbols.__getitem__, firsts.tolist())])
        moved[relation] = fresh.encode(types, values.columns(types, words), len(words))
    return fresh, moved


def _constants(program: Checked) -> tuple[Any, ...]:
    leaders = {r: min(r.name for r in s.relations) for s in program.strata for r in s.relations}
    found: list[tuple[Relation, Any]] = [(r, (*rows,)) for r, rows in program.facts.items()]
    for rule in program.rules:
        terms = terms_in(rule)
        found.append((rule.relation, tuple(t.value for t in terms if isinstance(t, Constant))))
    found.sort(key=lambda pair: leaders.get(pair[0], pair[0].name))
    return tuple(constants for _, constants in found)


def _symbols(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, tuple):
        for part in value[isinstance(value, Branch) :]:
            yield from _symbols(part)
