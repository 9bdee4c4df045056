"""An imported fuzzy system as computed relations."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, error
from kosumi.base.files import read_bytes
from kosumi.base.jit import Array
from kosumi.base.limits import Limits
from kosumi.kernel.fuzzy.formats.files import SUFFIXES
from kosumi.kernel.fuzzy.model import FUZZY, TSUKAMOTO, Variable
from kosumi.kernel.fuzzy.system import FuzzySystem, Series, parse_fml
from kosumi.kernel.fuzzy.working import memberships
from kosumi.kernel.logic.check.functors import FunctorError
from kosumi.kernel.logic.check.rules import Relation, Row
from kosumi.kernel.logic.syntax.tree import FLOAT, SYMBOL, Import


def imported_relations(path: Path, statement: Import, limits: Limits) -> list[Relation]:
    """`name(inputs…, outputs…)`, and `name.Variable(value, term, degree)` for each variable."""
    if path.suffix.lower() not in SUFFIXES:
        hint = "this takes a fuzzy system or an ontology; a rule file is read with .include"
        raise error(Code.CANNOT_READ, statement.place, f"cannot import '{statement.path}'", hint)
    system = parse_fml(read_bytes(path, limits, statement.place), str(path))
    columns = (*system.inputs, *system.outputs)
    whole = Relation(
        statement.name,
        columns,
        (FLOAT,) * len(columns),
        statement.place,
        inputs=len(system.inputs),
        compute=partial(_infer, system),
        source=system,
    )
    return [whole] + [
        Relation(
            f"{statement.name}.{variable.name}",
            ("value", "term", "degree"),
            (FLOAT, SYMBOL, FLOAT),
            statement.place,
            inputs=1,
            compute=partial(_memberships, system, variable),
            source=variable,
        )
        for variable in system.model.variables
        if variable.kind in (FUZZY, TSUKAMOTO)
    ]


def remarks(relation: Relation, asked: Array) -> list[Diagnostic]:
    """The warnings that `infer` would give for the inputs at which a run asked the relation."""
    if not isinstance(relation.source, FuzzySystem) or not len(asked):
        return []
    (series := Series(relation.source)).outputs(asked)
    return [
        Diagnostic(Code.OUTSIDE_DOMAIN, relation.place, remark, "", "warning")
        for remark in series.remarks()
    ]


def _infer(system: FuzzySystem, batch: Sequence[Row]) -> list[list[Row]]:
    inputs = np.array(batch, np.float64)
    if np.isnan(inputs).any():
        name = system.inputs[int(np.isnan(inputs).any(axis=0).argmax())]
        raise FunctorError(f"the fuzzy input '{name}' is not a number (NaN)")
    return [[tuple(row)] for row in system.evaluate(inputs).outputs.tolist()]


def _memberships(system: FuzzySystem, variable: Variable, batch: Sequence[Row]) -> list[list[Row]]:
    degrees = memberships(system.flattened, variable, np.array(batch, np.float64)[:, 0])
    return [
        [(term.name, d) for term, d in zip(variable.terms, row, strict=True) if d > 0]
        for row in degrees.tolist()
    ]
