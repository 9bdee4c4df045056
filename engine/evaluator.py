"""What a search needs of a network, and a way to ask it only once about each position."""

from hashlib import blake2b
from typing import Protocol

import numpy as np

from kosumi.base.jit import Array

_MOST_REMEMBERED = 1 << 14  # A game at the default visits, in about 60 MB.


class Evaluator(Protocol):
    """As `network.runtime.Network`."""

    is_on_a_gpu: bool

    def evaluate(
        self, positions: Array, size: int, komi: float, turns: Array, /
    ) -> tuple[Array, ...]: ...


class Remembering:
    """For the searches of one game, which cross where two runs meet and in the second look.

    A tree's own cache merges move orders, so sharing that would make results depend on which thread
    came first. Here an answer is used again only where the network would give the very same.
    """

    def __init__(self, network: Evaluator) -> None:
        self._network, self.is_on_a_gpu = network, network.is_on_a_gpu
        self._answers: dict[tuple[bytes, int], tuple[Array, ...]] = {}

    def evaluate(self, positions: Array, size: int, komi: float, turns: Array) -> tuple[Array, ...]:
        digests = [blake2b(position.data, digest_size=16).digest() for position in positions]
        keys = list(zip(digests, turns.tolist(), strict=True))
        answers = {key: known for key in keys if (known := self._answers.get(key))}
        if new := [n for n, key in enumerate(keys) if key not in answers]:
            outputs = self._network.evaluate(positions[new], size, komi, turns[new])[:4]
            answers.update(zip([keys[n] for n in new], zip(*outputs, strict=True), strict=True))
            if len(self._answers) < _MOST_REMEMBERED:
                self._answers |= answers
        return tuple(map(np.array, zip(*map(answers.get, keys), strict=True)))
