"""The changes of basis of Winograd's F(5, 3), on numbers or on registers alike.

They evaluate polynomials at plus and minus each root, and at infinity. Opposite points share
their even and odd terms, which halves the work.
"""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from kosumi.base.jit import Array

TILE, WINDOW = 5, 7
_ROOTS = (0.25, 0.75, 1.66)  # Found by search: these magnify a rounding of the products least.


def to_products(window: Sequence[Any]) -> list[Any]:
    products = []
    for root in _ROOTS:
        others = _vanishing([other**2 for other in _ROOTS if other != root])
        even, odd = _weighted(others, window[0:-1:2]), _weighted(others, window[1::2])
        products += [even * root + odd, even * -root + odd]
    return [*products, _weighted(_vanishing([root**2 for root in _ROOTS]), window[::2])]


def to_points(products: Sequence[Any]) -> list[Any]:
    """The last product, that at infinity, counts in the last point alone."""
    pairs = list(zip(products[0:-1:2], products[1::2], strict=True))
    parts = [a + b for a, b in pairs], [a - b for a, b in pairs]
    points = [_weighted([root**n for root in _ROOTS], parts[n % 2]) for n in range(TILE)]
    return [*points[:-1], points[-1] + products[-1]]


def kernel_basis() -> Array:
    """[product, tap], in two dimensions. It takes in the divisors that `to_products` omits."""
    points = [sign * root for root in _ROOTS for sign in (1, -1)]
    divisors = [np.prod([point - other for other in points if other != point]) for point in points]
    powers = np.vstack([np.vander(points, 3, increasing=True), [0, 0, 1]])
    basis = powers / np.array([*divisors, 1])[:, None]
    return np.kron(basis, basis)


def _vanishing(roots: list[float]) -> list[float]:
    """The coefficients, lowest first, of the monic polynomial with these roots."""
    return list(np.poly(roots)[::-1])


def _weighted(factors: list[float], terms: Sequence[Any]) -> Any:
    pairs = zip(factors[::-1], terms[::-1], strict=True)
    return reduce(add, (term if factor == 1 else term * factor for factor, term in pairs))
