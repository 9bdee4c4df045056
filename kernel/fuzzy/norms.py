"""The built-in norms and hedges, in plain Python that both kernels compile.

Codes are places in the lists of `names.py`.
"""

import math

from kosumi.kernel.fuzzy.names import HEDGES, NORMS_AND_SUM

MIN, PROD, BDIF, DRP, EPROD, HPROD, NILMIN = range(7)
MAX, PROBOR, BSUM, DRS, ESUM, HSUM, NILMAX, SUM = range(7, len(NORMS_AND_SUM))
VERY, EXTREMELY, SOMEWHAT, MORE_OR_LESS, PLUS, INTENSIFY, SELDOM = range(7)
NO_HEDGE, NOT, ANY, NORM, ABOVE, BELOW, SLIGHTLY = range(7, len(HEDGES))


def norm(code: int, p: float, q: float) -> float:
    if code == MIN:
        return min(p, q)
    if code == MAX:
        return max(p, q)
    if code == PROD:
        return p * q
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
    if code == SUM:
        return p + q
    if code == DRS:
        return max(p, q) if min(p, q) == 0 else 1.0
    if code == ESUM:
        return (p + q) / (1 + p * q)
    if code == HSUM:
        return (p + q - 2 * p * q) / (1 - p * q) if p * q < 1 else 1.0
    return max(p, q) if p + q < 1 else 1.0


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
        return 2 * degree * degree if degree <= 0.5 else 1 - 2 * (1 - degree) * (1 - degree)
    if code == SELDOM:
        return math.sqrt(degree / 2) if degree <= 0.5 else 1 - math.sqrt((1 - degree) / 2)
    if code == NOT:
        return 1 - degree
    return 1.0 if code == ANY else degree
