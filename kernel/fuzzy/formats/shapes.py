"""Shapes that fuzzylite and MATLAB write alike, and differently from FML."""

import math
from collections.abc import Sequence

from kosumi.kernel.fuzzy.model import Term, Variable

Shape = tuple[str, Sequence[float]]


def counted(name: str, parameters: Sequence[float], count: int) -> Sequence[float]:
    if len(parameters) != count:
        raise ValueError(f"{name} takes {count} numbers, not {len(parameters)}")
    return parameters


def from_four_point_pi(a: float, b: float, c: float, d: float) -> Shape:
    if b != c or not math.isclose(b - a, d - c):
        raise ValueError("IEEE 1855 has no equal of a pi shape with a flat top or unequal sides")
    return "pi", (a, b)


def four_point_pi(term: Term) -> Sequence[float]:
    a, b = term.parameters
    return a, b, b, 2 * b - a


def from_two_gaussians(p: Sequence[float], domain: Sequence[float]) -> Shape:
    """`p` is the rising side's centre and sigma, then the falling side's."""
    if tuple(p[:2]) == tuple(p[2:]):
        return "gaussian", p[:2]
    if len(domain) == 2 and p[0] <= domain[0]:
        return "leftGaussian", p[2:]
    if len(domain) == 2 and p[2] >= domain[1]:
        return "rightGaussian", p[:2]
    raise ValueError("IEEE 1855 has no equal of a Gaussian with two different sides")


def two_gaussians(term: Term, variable: Variable) -> Sequence[float]:
    """A half Gaussian as two, the other of which lies off the domain."""
    centre, sigma = term.parameters
    if term.shape == "leftGaussian":
        return min(variable.low, centre) - abs(sigma), sigma, centre, sigma
    return centre, sigma, max(variable.high, centre) + abs(sigma), sigma


def from_trapezoid(p: Sequence[float]) -> Shape:
    """Both allow an infinite shoulder."""
    if p[0] == -math.inf:
        return "leftLinear", p[-2:]
    if p[-1] == math.inf:
        return "rightLinear", p[:2]
    return "trapezoid" if len(p) == 4 else "triangular", p


def without_steps(term: Term, variable: Variable) -> Shape:
    """A ramp or curve with no width is a step, which only a trapezoid writes safely."""
    p = term.parameters
    if term.shape not in ("leftLinear", "rightLinear", "s", "z") or p[0] < p[1]:
        return term.shape, p
    if term.shape in ("leftLinear", "z"):
        return "trapezoid", (min(variable.low, p[0]),) * 2 + (p[0],) * 2
    edge = p[0] if term.shape == "rightLinear" else math.nextafter(p[0], math.inf)
    return "trapezoid", (edge,) * 2 + (max(variable.high, edge),) * 2
