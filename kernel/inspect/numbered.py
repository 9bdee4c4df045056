"""Running on rows of numbered symbols, and reading rows in that form: for millions of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kosumi.base.jit import Array
from kosumi.kernel.program import Program
from kosumi.kernel.result import Result
from kosumi.kernel.tables.inputs import Facts


def run_numbered(
    program: Program, symbols: Sequence[str], numbered: Mapping[str, Any], facts: Facts
) -> tuple[Result, Array]:
    """The rows of `numbered` hold places in `symbols`, and come beside the `facts`. Those of a
    relation that the program lacks are passed over.

    Also gives the run's word for each of the symbols.
    """
    known = program._checked.relations
    values, given = program._inputs.initial({n: facts[n] for n in facts if n in known}, None)
    words = values.intern(symbols)
    for name, rows in ((name, rows) for name, rows in numbered.items() if name in known):
        relation = known[name]
        more = words[np.asarray(rows, np.int32)].reshape(-1, len(relation.types))
        given[relation] = np.concatenate([given[relation], more]) if relation in given else more
    return program._run(values, given), words


def words_of(result: Result, name: str) -> Array:
    """A relation of symbols in no order, each as its place in `runs.symbols_of`."""
    return result._words(name)[2]
