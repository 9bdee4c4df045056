"""Clauses as fuzzy sets in flat arrays: a term's shape, with its complement and hedge."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.jit import Array, inlined, lean
from kosumi.kernel.fuzzy import model as m
from kosumi.kernel.fuzzy import operators
from kosumi.kernel.fuzzy.custom import Bindings
from kosumi.kernel.fuzzy.interpolation import points_of, subdivided
from kosumi.kernel.fuzzy.model import Clause, Junction, Term, Variable
from kosumi.kernel.fuzzy.names import CURVED_SHAPES, CUSTOM, HEDGES, NORMS

_POINTS_ON_A_CURVE = 801
_SIGMAS = 8
# A junction's `start` and `end` are the two earlier sets that its `norm` joins.
SET = np.dtype(
    [
        (name, np.int64)
        for name in ("variable", "shape", "start", "end", "norm", "complement", "hedge")
    ]
    + [("peak", np.float64), ("height", np.float64)]
)


@inlined
def degree(records: Array, numbers: Array, index: int, x: float, earlier: Array) -> float:
    """`earlier` holds the degrees of the sets before this one."""
    one = records[index]
    if one["shape"] == operators.JUNCTION:
        value = operators.norm(one["norm"], earlier[one["start"]], earlier[one["end"]])
    else:
        value = operators.membership(one["shape"], numbers, one["start"], one["end"], x)
    if one["complement"]:
        value = 1 - value
    if one["hedge"] == operators.NO_HEDGE:
        return value
    return operators.hedge_at(one["hedge"], value, x, one["peak"], one["height"])


@lean
def _fill_degrees(records: Array, numbers: Array, xs: Array, out: Array) -> None:
    for row in range(len(xs)):
        for index in range(len(records)):
            out[row, index] = degree(records, numbers, index, xs[row], out[row])


def degrees(clauses: Sequence[Clause], xs: Array, bindings: Bindings) -> Array:
    """degrees[x, clause], for clauses on one variable."""
    table = SetTable([clause.variable for clause in clauses[:1]], bindings)
    columns = [table.add(clause) for clause in clauses]
    records, numbers = table.arrays()
    out = np.empty((len(xs), len(records)))
    _fill_degrees(records, numbers, np.array(xs, np.float64), out)
    bindings.raise_failure()
    return out[:, columns]


class SetTable:
    """`variables` are those that have a value, in the order of their values."""

    def __init__(self, variables: Sequence[Variable], bindings: Bindings) -> None:
        self._variables, self._bindings = {v: i for i, v in enumerate(variables)}, bindings
        self._records: list[tuple[float, ...]] = []
        self._numbers: list[float] = []
        self._starts: dict[Term, list[int]] = {}
        self.known: dict[Clause, int] = {}

    def __len__(self) -> int:
        return len(self._records)

    def arrays(self) -> tuple[Array, Array]:
        return np.array(self._records, SET), np.array(self._numbers, np.float64)

    def numbers_with(self, changed: Mapping[Term, tuple[float, ...]]) -> Array:
        """The numbers as they would be if these terms had other parameters."""
        numbers = np.array(self._numbers, np.float64)
        for term, parameters in changed.items():
            new = self._shape(replace(term, parameters=parameters))[1]
            for start in self._starts.get(term, ()):
                numbers[start : start + len(new)] = new
        return numbers

    def add(self, clause: Clause) -> int:
        """The clause's set, added after any that it is made from."""
        if clause in self.known:
            return self.known[clause]
        term = clause.term
        if term.junction:
            shape = self._joined(term.junction, clause.variable)
        else:
            code, parameters = self._shape(term)
            shape = (code, len(self._numbers), len(self._numbers) + len(parameters), 0)
            self._numbers += parameters
            self._starts.setdefault(term, []).append(shape[1])
        hedge = self._bindings.code(clause.hedge, HEDGES, term.place, arity=1)
        needs_peak = operators.NORM <= hedge <= operators.SLIGHTLY
        peak = _peak(clause, self._bindings) if needs_peak else (0, 1)
        self._records.append(
            (self._variables.get(clause.variable, 0), *shape, term.complement, hedge, *peak)
        )
        self.known[clause] = len(self) - 1
        return len(self) - 1

    def _joined(self, junction: Junction, owner: Variable) -> tuple[int, int, int, int]:
        sides = []
        for side in (junction.left, junction.right):
            if isinstance(side, Junction):
                side = Clause(owner, Term("", m.JUNCTION, (), owner.place, junction=side))
            sides.append(
                self.add(
                    side if owner.kind == m.AGGREGATED else Clause(owner, side.term, side.hedge)
                )
            )
        return (
            operators.JUNCTION,
            sides[0],
            sides[1],
            self._bindings.code(junction.norm, NORMS, owner.place),
        )

    def _shape(self, term: Term) -> tuple[int, Sequence[float]]:
        p = term.parameters
        if term.shape.startswith(CUSTOM):
            function = self._bindings.function(term.shape, term.place)
            arguments = [*map(_number_or_text, term.texts)]
            return self._bindings.address(
                (term.shape, term.texts), lambda x, _: function(x, *arguments)
            ), ()
        if term.shape in CURVED_SHAPES:
            return CURVED_SHAPES.index(term.shape), p
        if term.shape == m.POINT_SET:
            return operators.POINT_SET, np.column_stack(points_of(term)).ravel().tolist()
        if term.shape in (m.CLOUD, m.TSK):  # A TSK term only keeps its numbers here.
            return operators.CLOUD, p
        trapezoids = {
            "trapezoid": p,
            "triangular": (*p[:2], *p[1:]),
            "rectangular": (p[0], p[0], p[-1], p[-1]),
            "singleton": p * 4,
            "leftLinear": (-math.inf, -math.inf, *p),
            "rightLinear": (*p, math.inf, math.inf),
        }
        return operators.TRAPEZOID, trapezoids[term.shape]


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def outline(term: Term, variable: Variable) -> Array:
    """Points between which the term is straight, or nearly so. They may leave the domain."""
    p = term.parameters
    if term.junction:
        parts = [outline(clause.term, variable) for clause in term.junction.clauses()]
        xs = np.unique(np.concatenate([*parts, [variable.low, variable.high]]))
        return subdivided(xs, -(-2 * _POINTS_ON_A_CURVE // len(xs)))
    if term.shape.startswith(CUSTOM):
        return np.linspace(variable.low, variable.high, 2 * _POINTS_ON_A_CURVE - 1)
    if "gaussian" in term.shape.lower():
        return p[0] + p[1] * np.linspace(-_SIGMAS, _SIGMAS, _POINTS_ON_A_CURVE)
    if term.shape in CURVED_SHAPES:
        return np.linspace(p[0], 2 * p[1] - p[0], _POINTS_ON_A_CURVE)
    return points_of(term)[0] if term.shape == m.POINT_SET else np.array(p)


def corners(clause: Clause) -> Array:
    """As `outline`, for the hedged term, and from one end of the domain to the other."""
    variable, xs = clause.variable, outline(clause.term, clause.variable)
    if clause.hedge not in ("", "not", "any"):
        xs = subdivided(np.unique(xs), -(-_POINTS_ON_A_CURVE // len(xs)))
    return np.unique([variable.low, *xs.clip(variable.low, variable.high), variable.high])


def _peak(clause: Clause, bindings: Bindings) -> tuple[float, float]:
    """Where the term is highest, and the height that its hedge scales up to 1."""
    if clause.variable.kind == m.AGGREGATED:
        cause = f"the hedge '{clause.hedge}' needs a shape, and an aggregated term has none"
        raise error(Code.BAD_FUZZY_SYSTEM, clause.term.place, cause)
    xs = corners(clause)
    ys = degrees([Clause(clause.variable, clause.term)], xs, bindings)[:, 0]
    scaled = np.minimum(ys**1.25, 1 - ys**2) if clause.hedge == "slightly" else ys
    return float(xs[ys.argmax()]), float(scaled.max()) or 1.0
