"""Fits the weights of `rulesets/go/habits.dl`, so that the rule player prefers the network's moves.

    python -m kosumi.learner.go.habits OUT.dl GAMES

The positions come from games in which the player, as fitted so far, and the network share moves.
So it is taught both where it goes wrong and how that is punished.
"""

import random
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.writing import write_file
from kosumi.engine.network.runtime import Network, black_sign
from kosumi.engine.points import PASS
from kosumi.kernel.inspect.rules import Row
from kosumi.learner.go.forecast import facts_to_choose, learned_rules
from kosumi.learner.go.forecast_facts import conclusions, go_rules
from kosumi.learner.go.playing import KOMI, SIZE, game, opening

_OWN_MOVES, _SHARPNESS, _MOST_LEAD = 0.6, 1.5, 25
_ROUNDS, _STEP, _DECAY, _LEAST_WEIGHT = 150, 0.08, 1.5, 0.08
_HEADER = """\
// The points that the rule player gives for each trait of `moves.dl`. They were fitted to the moves
// that the strong network prefers in {positions:,} positions on 9x9, so the labels are a model's:
//     python -m kosumi.learner.go.habits habits.dl {games}

.decl habit(name: symbol, aspect: symbol, kind: number, points: float)
"""


class Lesson(NamedTuple):
    """For each trait of each move in a position: the move, the trait's number and its amount. Then
    how much the network likes each move."""

    moves: Array
    traits: Array
    amounts: Array
    liking: Array


class Tutor:
    def __init__(self) -> None:
        self.lessons: list[Lesson] = []
        self.numbers: dict[Row, int] = {}
        self.weights = np.zeros(10_000)
        self._network, self._lot = Network("strong", "cpu"), random.Random(0)

    def move(self, position: Array, is_allowed: Callable[[int], bool]) -> int:
        """Takes a lesson from the position, and plays on."""
        facts = facts_to_choose(position, go_rules(), learned_rules())
        rows = conclusions(go_rules(), facts, "trait")["trait"]
        points, moves = np.unique([int(row[1]) for row in rows], return_inverse=True)
        policy = self._policy(position)
        if not rows or policy[points].sum() < policy[-1] or not any(map(is_allowed, points)):
            return PASS
        traits = np.array([self.numbers.setdefault(row[2:5], len(self.numbers)) for row in rows])
        amounts, liking = np.array([row[5] for row in rows]), policy[points] ** _SHARPNESS
        self.lessons.append(
            Lesson(moves, traits, amounts, liking / liking.sum() * policy[points].sum())
        )
        allowed = np.array([*map(is_allowed, points)])
        if self.weights.any() and self._lot.random() < _OWN_MOVES:
            worth = np.bincount(moves, amounts * self.weights[traits])
            return int(points[np.where(allowed, worth, -np.inf).argmax()])
        return int(self._lot.choices(points, (policy[points] + 1e-9) * allowed)[0])

    def _policy(self, position: Array) -> Array:
        """With the komi that makes the game close, since in a decided one any move will do."""
        lead = self._network.evaluate(position[None], SIZE, KOMI).lead * black_sign(position[None])
        komi = KOMI + round(float(lead[0].clip(-_MOST_LEAD, _MOST_LEAD)))
        logits = self._network.evaluate(position[None], SIZE, komi).policy[0].astype(float)
        odds = np.exp(logits - logits.max())
        shares: Array = odds / odds.sum()
        return shares

    def fit(self) -> None:
        """A softmax over each position's moves, by Adam's method from the weights so far."""
        counts = [len(lesson.liking) for lesson in self.lessons]
        starts = np.cumsum([0, *counts[:-1]])
        moves = np.concatenate([one.moves + n for one, n in zip(self.lessons, starts, strict=True)])
        _, traits, amounts, liking = map(np.concatenate, zip(*self.lessons, strict=True))
        mass = np.add.reduceat(liking, starts)
        weights, (mean, square) = self.weights, np.zeros((2, len(self.weights)))
        for n in range(1, _ROUNDS + 1):
            odds = np.exp(np.bincount(moves, amounts * weights[traits]))
            excess = odds * np.repeat(mass / np.add.reduceat(odds, starts), counts) - liking
            slope = np.bincount(traits, amounts * excess[moves], len(weights)) + _DECAY * weights
            mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
            step = _STEP * min(1, 2 - 2 * n / _ROUNDS)
            weights -= step * mean / (1 - 0.9**n) / (np.sqrt(square / (1 - 0.99**n)) + 1e-6)

    def text(self, games: int) -> str:
        """Without the weights that are too small or too rarely met to matter."""
        met = Counter(n for lesson in self.lessons for n in {*lesson.traits.tolist()})
        facts = [
            f'habit("{name}", "{aspect}", {kind}, {self.weights[n]:.2f}).\n'
            for (name, aspect, kind), n in sorted(self.numbers.items())
            if abs(self.weights[n]) >= _LEAST_WEIGHT and met[n] >= 10
        ]
        return _HEADER.format(positions=len(self.lessons), games=games) + "".join(facts)

    def take_games(self, numbers: range) -> None:
        """Fits anew whenever their number has doubled."""
        for number in numbers:
            for _ in game(self.move, self.move, opening(("lesson", number))):
                pass
            if number.bit_count() == 1 and number >= 8:
                self.fit()


if __name__ == "__main__":
    tutor, games = Tutor(), int(sys.argv[2])
    tutor.take_games(range(1, games + 1))
    tutor.fit()
    write_file(Path(sys.argv[1]), tutor.text(games))
