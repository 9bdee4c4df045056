"""Clauses as fuzzy sets in flat arrays: a term's shape, with its complement and hedge."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kosumi.kernel.fuzzy import operators
from kosumi.kernel.fuzzy.model import Clause, Term, Variable
from kosumi.kernel.fuzzy.names import CURVED_SHAPES, HEDGES
from kosumi.kernel.jit import Array, compiled, inlined

_POINTS_ON_A_CURVE = 801
_SIGMAS = 8
SET = np.dtype(
    [(name, np.int64) for name in ("variable", "shape", "start", "end", "complement", "hedge")]
    + [("peak", np.float64), ("height", np.float64)]
)


class Sets(NamedTuple):
    records: Array
    numbers: Array


@inlined
def degree(records: Array, numbers: Array, index: int, x: float) -> float:
    one = records[index]
    value = operators.membership(one["shape"], numbers, one["start"], one["end"], x)
    if one["complement"]:
        value = 1 - value
    if one["hedge"] == operators.NO_HEDGE:
        return value
    return operators.hedge_at(one["hedge"], value, x, one["peak"], one["height"])


@compiled
def _fill_degrees(records: Array, numbers: Array, xs: Array, out: Array) -> None:
    for row in range(len(xs)):
        for index in range(len(records)):
            out[row, index] = degree(records, numbers, index, xs[row])


def degrees(sets: Sets, xs: Array) -> Array:
    """degrees[x, set]."""
    out = np.empty((len(xs), len(sets.records)))
    _fill_degrees(*sets, np.array(xs, np.float64), out)
    return out


def flatten_sets(clauses: Sequence[Clause], variables: Sequence[Variable]) -> Sets:
    records = np.zeros(len(clauses), SET)
    numbers: list[float] = []
    for i, clause in enumerate(clauses):
        shape, parameters = _shape(clause.term)
        span = (len(numbers), len(numbers) + len(parameters))
        hedge = HEDGES.index(clause.hedge)
        records[i] = (
            *(variables.index(clause.variable), shape, *span, clause.term.complement, hedge),
            *(_peak(clause) if hedge >= operators.NORM else (0, 1)),
        )
        numbers += parameters
    return Sets(records, np.array(numbers, np.float64))


def _shape(term: Term) -> tuple[int, tuple[float, ...]]:
    p = term.parameters
    if term.shape in CURVED_SHAPES:
        return CURVED_SHAPES.index(term.shape), p
    if term.shape == "pointSet":
        return operators.POINT_SET, p
    corners = {
        "trapezoid": p,
        "triangular": (*p[:2], *p[1:]),
        "rectangular": (p[0], p[0], p[-1], p[-1]),
        "singleton": p * 4,
        "leftLinear": (-math.inf, -math.inf, *p),
        "rightLinear": (*p, math.inf, math.inf),
    }
    return operators.TRAPEZOID, corners[term.shape]


def corners(clause: Clause) -> Array:
    """Points of the domain between which the set is straight, or nearly so."""
    term, variable, p = clause.term, clause.variable, clause.term.parameters
    xs = np.array(p[::2] if term.shape == "pointSet" else p)
    if "gaussian" in term.shape.lower():
        xs = p[0] + p[1] * np.linspace(-_SIGMAS, _SIGMAS, _POINTS_ON_A_CURVE)
    elif term.shape in CURVED_SHAPES:
        xs = np.linspace(p[0], 2 * p[1] - p[0], _POINTS_ON_A_CURVE)
    elif clause.hedge not in ("", "not", "any"):
        xs = subdivided(np.unique(xs), _POINTS_ON_A_CURVE // 4)
    return np.unique([variable.low, *xs.clip(variable.low, variable.high), variable.high])


def subdivided(xs: Array, parts: int) -> Array:
    return np.interp(np.arange((len(xs) - 1) * parts + 1) / parts, np.arange(len(xs)), xs)


def _peak(clause: Clause) -> tuple[float, float]:
    """Where the term is highest, and the height that its hedge scales up to 1."""
    xs = corners(clause)
    plain = flatten_sets([Clause(clause.variable, clause.term)], [clause.variable])
    ys = degrees(plain, xs)[:, 0]
    scaled = np.minimum(ys**1.25, 1 - ys**2) if clause.hedge == "slightly" else ys
    return float(xs[ys.argmax()]), float(scaled.max()) or 1.0
