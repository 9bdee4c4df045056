"""The search as a whole: rounds of growing breadth, each on a window of the labels.

The kernel runs each round's program on all the facts. Rows that it gets wrong go into the next
window, and in a closed world so do rows that it gives and nobody listed.
"""

import itertools
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError
from kosumi.base.jit import Array
from kosumi.learner.induction.background import Background
from kosumi.learner.induction.covering import Covering, is_step
from kosumi.learner.induction.labels import Labels
from kosumi.learner.induction.language import Language
from kosumi.learner.induction.selection import Coding, Hypothesis, Lengths, Variant
from kosumi.learner.induction.substitutions import Joiner
from kosumi.learner.induction.theory import OWN, GoalTheory
from kosumi.learner.induction.wording import Worded, Wording

# The rows of each kind in the first window. A recursion follows each to many more.
_STRATUM, _RECURSIVE_STRATUM = 1000, 100
LEAST_WORK_WITH_ERRORS = 200_000_000  # Some seconds. Until then, errors are not put down to noise.
_MANY_ROWS = 1_000_000


class Judged(NamedTuple):
    """A program, with the numbers of the labelled rows that it gives, and that each rule gives."""

    hypothesis: Hypothesis
    rules: list[Worded]
    given: list[int]
    given_by_rule: list[list[int]]


class Rounds:
    """`check` is called often, and ends the search by raising. `finish` gives the result anyway."""

    def __init__(
        self,
        theory: GoalTheory,
        labels: Labels,
        background: Background,
        variants: Mapping[int, Variant],
        seed: int,
        check: Callable[[], None],
    ) -> None:
        self._theory, self._labels, self._background = theory, labels, background
        self._language = Language(background)
        self._joiner, self._lengths = (
            Joiner(self._language, check),
            Lengths(self._language, variants),
        )
        self._random = np.random.default_rng(seed)
        self._were_wrong: set[int] = set()
        self.before = self._best = self._judge(self._lengths.unchanged)
        self._latest = self._best.hypothesis

    def search(self, on_better: Callable[[Hypothesis], object]) -> None:
        def note(hypothesis: Hypothesis) -> None:
            if hypothesis != self._latest:
                self._latest = hypothesis
                on_better(hypothesis)

        def covering(level: int, size: int) -> Covering:
            window = self._window(int(size * 1.5**level))
            return Covering(self._joiner, self._lengths, *window, level, note)

        idle, is_recursive = 0, self._theory.is_recursive
        recursion_first = not is_recursive and bool(covering(0, _STRATUM).evident_steps())
        for level in itertools.count():
            incumbent = self._best
            size = _RECURSIVE_STRATUM if recursion_first and not idle else _STRATUM
            covering(level, size).search(incumbent.hypothesis, is_recursive, recursion_first)
            idle = idle + 1 if self.finish() is incumbent else 0
            note(self._best.hypothesis)
            labels = self._labels
            score = labels.confusion(labels.mask(self._best.given), labels.training)
            is_plain = not score.errors and len(self._best.rules) == 1
            may_end = not score.errors or self._joiner.work > LEAST_WORK_WITH_ERRORS
            if idle > (not is_plain) and (may_end or idle > 4):
                return
            if not score.errors and self._is_beyond_doubt():
                return

    def _is_beyond_doubt(self) -> bool:
        """Whether each rule gives so many rows that a shorter program would hardly differ."""
        labels, best = self._labels, self._best
        counts = ((labels.mask(own) & labels.training).sum() for own in best.given_by_rule)
        return all(
            n >= self._lengths.of(body) for n, body in zip(counts, best.hypothesis, strict=True)
        )

    def finish(self) -> Judged:
        """The best program so far."""
        if self._latest != self._best.hypothesis:
            try:
                judged = self._judge(self._latest)
            except KosumiError as problem:
                if problem.first.code not in (Code.PAST_LIMIT, Code.CANNOT_EVALUATE):
                    raise
            else:
                if self._bits(judged) < self._bits(self._best) - 1e-6:
                    self._best = judged
        return self._best

    def worded(self, hypothesis: Hypothesis) -> list[Worded]:
        return [
            Wording(
                self._language, body, self._theory.rules, self._lengths.variant_of(body)
            ).worded()
            for body in hypothesis
        ]

    def _judge(self, hypothesis: Hypothesis) -> Judged:
        theory, labels, rules = self._theory, self._labels, self.worded(hypothesis)
        if not rules:
            return self._noted(Judged((), [], [], []))
        goal, columns = (
            theory.goal.name,
            ", ".join(f"x{i}" for i in range(len(self._language.head))),
        )
        # Where the goal could have very many rows, only those with a label are derived.
        is_large = math.prod(len(role.sort.codes) for role in self._language.head) > _MANY_ROWS
        is_recursive = theory.is_recursive or any(map(is_step, hypothesis))
        is_narrowed = is_large and not (is_recursive or labels.is_closed)
        text = theory.declaration(f"{OWN}labelled")
        for i, rule in enumerate(rules):
            guard = [f"{OWN}labelled({', '.join(rule.head)})"] * is_narrowed
            text += f"{theory.declaration(f'{OWN}{i}')}{rule.text(f'{OWN}{i}', *guard)}\n"
            text += f"{goal}({columns}) :- {OWN}{i}({columns}).\n"
        result = theory.run(text, {f"{OWN}labelled": labels.rows if is_narrowed else []})
        stated = theory.checked.facts.get(theory.goal, ())
        rows = [row for row in result[goal] if row not in stated]
        if labels.is_closed:
            labels.add_false(rows)
        by_rule = [labels.numbers(result[f"{OWN}{i}"]) for i in range(len(rules))]
        return self._noted(Judged(hypothesis, rules, labels.numbers(rows), by_rule))

    def _noted(self, judged: Judged) -> Judged:
        """Remembers the false rows that a program gave."""
        self._were_wrong.update(
            np.compress(~self._labels.holds[judged.given], judged.given).tolist()
        )
        return judged

    def _bits(self, judged: Judged) -> float:
        labels = self._labels
        true, false = labels.training & labels.holds, labels.training & ~labels.holds
        given, coding = labels.mask(judged.given), Coding(true.sum(), false.sum(), labels.has_false)
        bits = coding.bits((given & true).sum(), (given & false).sum())
        return float(bits) + sum(map(self._lengths.of, judged.hypothesis))

    def _window(self, most: int) -> tuple[Array, Array, Coding]:
        """A weighted sample of the training rows, true ones first, in which errors are frequent."""
        labels = self._labels
        given, were_wrong = labels.mask(self._best.given), labels.mask([*self._were_wrong])
        true, false = labels.training & labels.holds, labels.training & ~labels.holds
        strata = (true & ~given, true & given, false & were_wrong, false & ~were_wrong)
        numbers, sizes = [], []
        for stratum, share in zip(strata, (1, 1, 1, 2), strict=True):
            own = np.flatnonzero(stratum)
            numbers.append(self._random.choice(own, min(len(own), share * most), replace=False))
            sizes.append(len(own) / max(len(numbers[-1]), 1))
        chosen = np.concatenate(numbers)
        # A sample is no more evidence than its size, however many rows it stands for.
        weight = np.repeat(sizes, [*map(len, numbers)]) / max(sizes[0], 1)
        codes = self._background.encode([labels.rows[i] for i in chosen], self._language.head)
        is_encoded, holds = (codes >= 0).all(axis=0), labels.holds[chosen]
        weights = np.column_stack(
            [weight * holds, weight * ~holds, self._random.random(len(chosen))]
        )
        weights, codes = weights[is_encoded], codes.compress(is_encoded, axis=1)
        return codes, weights, Coding(weights[:, 0].sum(), weights[:, 1].sum(), labels.has_false)
