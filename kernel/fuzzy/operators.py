"""Norms, hedges and membership functions, compiled. Codes are places in the lists of `names.py`."""

import math

from kosumi.kernel.fuzzy.names import CURVED_SHAPES, HEDGES, NORMS
from kosumi.kernel.jit import Array, compiled, inlined

MIN, PROD, BDIF, DRP, EPROD, HPROD, NILMIN, MAX, PROBOR, BSUM, DRS, ESUM, HSUM, NILMAX = range(
    len(NORMS)
)
VERY, EXTREMELY, SOMEWHAT, MORE_OR_LESS, PLUS, INTENSIFY, SELDOM = range(7)
NO_HEDGE, NOT, ANY, NORM, ABOVE, BELOW, SLIGHTLY = range(7, len(HEDGES))
GAUSSIAN, LEFT_GAUSSIAN, RIGHT_GAUSSIAN, S_CURVE, Z_CURVE, PI_CURVE = range(len(CURVED_SHAPES))
TRAPEZOID, POINT_SET = len(CURVED_SHAPES), len(CURVED_SHAPES) + 1


@compiled
def _rarer_norm(code: int, p: float, q: float) -> float:
    if code == BDIF:
        return max(0.0, p + q - 1)
    if code == DRP:
        return min(p, q) if max(p, q) == 1 else 0.0
    if code == EPROD:
        return p * q / (2 - (p + q - p * q))
    if code == HPROD:
        return p * q / (p + q - p * q) if p + q > 0 else 0.0
    if code == NILMIN:
        return min(p, q) if p + q > 1 else 0.0
    if code == PROBOR:
        return p + q - p * q
    if code == BSUM:
        return min(1.0, p + q)
    if code == DRS:
        return max(p, q) if min(p, q) == 0 else 1.0
    if code == ESUM:
        return (p + q) / (1 + p * q)
    if code == HSUM:
        return (p + q - 2 * p * q) / (1 - p * q) if p * q < 1 else 1.0
    return max(p, q) if p + q < 1 else 1.0


@inlined
def norm(code: int, p: float, q: float) -> float:
    if code == MIN:
        return min(p, q)
    if code == MAX:
        return max(p, q)
    return p * q if code == PROD else _rarer_norm(code, p, q)


@inlined
def _s_curve(t: float) -> float:
    return 2 * t * t if t <= 0.5 else 1 - 2 * (1 - t) * (1 - t)


@compiled
def hedge(code: int, degree: float) -> float:
    """For the hedges that need only the degree; any other leaves it as it is."""
    if code == VERY:
        return degree * degree
    if code == EXTREMELY:
        return degree * degree * degree
    if code == SOMEWHAT:
        return math.sqrt(degree)
    if code == MORE_OR_LESS:
        return math.pow(degree, 1 / 3)
    if code == PLUS:
        return math.pow(degree, 1.25)
    if code == INTENSIFY:
        return _s_curve(degree)
    if code == SELDOM:
        return math.sqrt(degree / 2) if degree <= 0.5 else 1 - math.sqrt((1 - degree) / 2)
    if code == NOT:
        return 1 - degree
    return 1.0 if code == ANY else degree


@compiled
def hedge_at(code: int, degree: float, x: float, peak: float, height: float) -> float:
    """Any hedge. `height` is the greatest value of what NORM and SLIGHTLY scale up to 1."""
    if code == NORM:
        return min(degree / height, 1.0)
    if code == ABOVE:
        return 1 - degree if x > peak else 0.0
    if code == BELOW:
        return 1 - degree if x < peak else 0.0
    if code == SLIGHTLY:
        return _s_curve(min(min(math.pow(degree, 1.25), 1 - degree * degree) / height, 1.0))
    return hedge(code, degree)


@compiled
def _curve(shape: int, a: float, b: float, x: float) -> float:
    if shape <= RIGHT_GAUSSIAN:
        if x == a or (shape == LEFT_GAUSSIAN and x < a) or (shape == RIGHT_GAUSSIAN and x > a):
            return 1.0
        return math.exp(-0.5 * ((x - a) / b) ** 2)
    if shape == PI_CURVE and x > b:
        x = 2 * b - x
    rising = 0.0 if x <= a else 1.0 if x >= b else _s_curve((x - a) / (b - a))
    return 1 - rising if shape == Z_CURVE else rising


@inlined
def membership(shape: int, numbers: Array, start: int, end: int, x: float) -> float:
    """numbers[start:end] are a trapezoid's corners, a curve's two parameters, or x, y pairs."""
    if shape == TRAPEZOID:
        a, b, c, d = numbers[start], numbers[start + 1], numbers[start + 2], numbers[start + 3]
        if x < b:
            return float((x - a) / (b - a)) if x > a else 0.0
        if x > c:
            return float((d - x) / (d - c)) if x < d else 0.0
        return 1.0
    if shape != POINT_SET:
        return _curve(shape, numbers[start], numbers[start + 1], x)
    if x <= numbers[start]:
        return float(numbers[start + 1])
    for i in range(start + 2, end, 2):
        if x <= numbers[i]:
            share = (x - numbers[i - 2]) / (numbers[i] - numbers[i - 2])
            return float(numbers[i - 1] + share * (numbers[i + 1] - numbers[i - 1]))
    return float(numbers[end - 1])
