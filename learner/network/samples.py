"""Batches for training: positions near each label, under a random symmetry."""

from typing import Any, NamedTuple

import numpy as np

from kosumi.engine import board
from kosumi.engine.jit import Array
from kosumi.engine.network.planes import planes_of
from kosumi.engine.points import BLACK
from kosumi.learner.network.corpus import Corpus
from kosumi.learner.network.labels import NO_MOVE, WINDOW
from kosumi.learner.network.model import MOVES_AHEAD

_DETOUR_REPEATS = 3
_TEACHER_SHARE = 0.5
_OPENING_MOVES, _CLOSING_MOVES = 70, 50


class Batch(NamedTuple):
    """Inputs, then targets, all the mover's. A policy row is zero where the game had ended."""

    planes: Array
    komi: Array
    policy: Array
    win_rate: Array
    lead: Array
    ownership: Array


class Sampler:
    """Gives batch number n, the same in every run, going through all samples before repeating."""

    def __init__(
        self, corpus: Corpus, labels: Array, batch_size: int, window: int = WINDOW
    ) -> None:
        self._corpus, self._labels, self._batch_size = corpus, labels, batch_size
        is_detour = labels["detour"][:, 0] != NO_MOVE
        label, back = np.divmod(np.arange(len(labels) * window), window)
        kept = np.where(is_detour[label], back < _DETOUR_REPEATS, back <= labels["move"][label])
        # Early ownership is vague and soon learned. Late fights are what a verdict turns on.
        is_late = corpus.moves[labels["game"]] - labels["move"] < _CLOSING_MOVES
        stride = np.where(is_late, 1, np.where(labels["move"] > _OPENING_MOVES, 3, 4))
        kept &= back % stride[label] == 0
        self._samples = np.stack([label, np.where(is_detour[label], 0, back)], axis=1)[kept]
        self._epoch, self._batches = 0, self._shuffled(0)

    def __len__(self) -> int:
        return len(self._batches)

    def batch(self, number: int) -> Batch:
        epoch, index = divmod(number, len(self._batches))
        if epoch != self._epoch:
            self._epoch, self._batches = epoch, self._shuffled(epoch)
        random = np.random.default_rng(number)
        rows = [
            self._sample(self._labels[label], back, int(random.integers(8)))
            for label, back in self._batches[index].tolist()
        ]
        return Batch(*(np.array(column, np.float32) for column in zip(*rows, strict=True)))

    def _shuffled(self, epoch: int) -> list[Array]:
        """Batches of one board size each."""
        random = np.random.default_rng(epoch)
        samples = random.permutation(self._samples)
        sizes = self._corpus.size[self._labels["game"][samples[:, 0]]]
        batches = []
        for size in np.unique(sizes):
            chosen = samples[sizes == size]
            batches += np.array_split(chosen, max(len(chosen) // self._batch_size, 1))
        return [batches[i] for i in random.permutation(len(batches))]

    def _sample(self, label: Any, back: int, symmetry: int) -> tuple[Any, ...]:
        game, move = int(label["game"]), int(label["move"]) - back
        size = int(self._corpus.size[game])
        points = size * size
        position = self._corpus.positions(game, move)[-1]
        detour = [point for point in label["detour"].tolist() if point != NO_MOVE]
        for point in detour:
            color = int(position[board.TO_PLAY])
            board.play(position, board.neighbour_table(size), color, point, board.new_work(size))

        policy = np.zeros((MOVES_AHEAD, points + 1), np.float32)
        following = [] if detour else self._corpus.played(game)[move : move + MOVES_AHEAD].tolist()
        policy[range(len(following)), following] = 1  # A pass, -1, is the last column.
        if back == 0:
            share = _TEACHER_SHARE if following else 1.0
            policy[0] *= 1 - share
            policy[0, label["best"]] += share * label["best_share"]

        sign = 1 if position[board.TO_PLAY] == BLACK else -1
        turned = board.symmetry_table(size)[symmetry]
        planes = planes_of(position[None], size).reshape(points, -1)[turned]
        return (
            planes.reshape(size, size, -1),
            -sign * self._corpus.komi[game],
            policy[:, np.append(turned, points)],
            0.5 + sign * (label["win_rate"] - 0.5),
            sign * label["lead"],
            sign * (label["ownership"][turned] / 127),
        )
