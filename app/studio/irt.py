"""Item response theory: the three-parameter logistic model, and ability as a posterior mean.

With no guessing it is the 2PL model, and with one discrimination for all items the 1PL.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

REACH = 7  # Of the scale, to either side of zero.
_GRID = np.linspace(-REACH, REACH, 281)


class Item(NamedTuple):
    difficulty: float
    discrimination: float = 1.0
    guessing: float = 0.0


class Estimate(NamedTuple):
    """A posterior's mean and standard deviation."""

    value: float
    error: float


def chance(ability: ArrayLike, item: Item) -> NDArray[np.float64]:
    """Of a right answer."""
    distance = item.discrimination * (np.asarray(ability, np.float64) - item.difficulty)
    return np.asarray(item.guessing + (1 - item.guessing) * (1 + np.tanh(distance / 2)) / 2)


def _likelihood(right: NDArray[np.float64], is_right: bool) -> NDArray[np.float64]:
    return np.log(np.maximum(right if is_right else 1 - right, 1e-12))


@lru_cache(4096)
def _evidence(item: Item, is_right: bool) -> NDArray[np.float64]:
    """Kept, since an answer counts again in each later estimate."""
    return _likelihood(chance(_GRID, item), is_right)


def _log_prior(prior: Estimate) -> NDArray[np.float64]:
    return np.asarray(-(((_GRID - prior.value) / prior.error) ** 2) / 2, np.float64)


def _summary(log_density: NDArray[np.float64]) -> Estimate:
    weights = np.exp(log_density - log_density.max())
    weights /= weights.sum()
    mean = weights @ _GRID
    return Estimate(float(mean), float(weights @ (_GRID - mean) ** 2) ** 0.5)


def ability(answers: Sequence[tuple[Item, bool]], prior: Estimate) -> Estimate:
    terms = (_evidence(item, is_right) for item, is_right in answers)
    return _summary(sum(terms, _log_prior(prior)))


def difficulty(item: Item, spread: float, answers: Sequence[tuple[float, bool]]) -> float:
    """An item's difficulty after players of these abilities answered it, from a first guess."""
    centred = item._replace(difficulty=0)
    terms = (_likelihood(chance(level - _GRID, centred), is_right) for level, is_right in answers)
    return _summary(sum(terms, _log_prior(Estimate(item.difficulty, spread)))).value
