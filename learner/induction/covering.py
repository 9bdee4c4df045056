"""Finding a program for one window of examples: rule by rule, and then with recursion."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.learner.induction.background import GOAL
from kosumi.learner.induction.beam import Beam, Breadth
from kosumi.learner.induction.joins import ATOM, FREE, NOT
from kosumi.learner.induction.language import Body, BodyLiteral, Roles
from kosumi.learner.induction.selection import Coding, Hypothesis, Lengths, Pool
from kosumi.learner.induction.substitutions import Joiner, Substitutions

_MOST_RULES, _MOVES = 50, 8
_SLACK_BITS = 20  # A program that is longer than the best by more is not worked on.
_NARROW = Breadth(1, 8)
_LEAST_WORK = 5_000_000


class _Trial(NamedTuple):
    bits: float
    steps: list[Body]
    rules: Hypothesis


def is_step(body: Body) -> bool:
    """Whether the rule is recursive."""
    return any(literal.is_recursive for literal in body)


class Covering:
    """`codes` and `weights` are the window's. `on_better` gets each program that is the shortest
    so far there. Each `level` takes about four times the work of the one before."""

    def __init__(
        self,
        joiner: Joiner,
        lengths: Lengths,
        codes: Array,
        weights: Array,
        coding: Coding,
        level: int,
        on_better: Callable[[Hypothesis], None],
    ) -> None:
        self._joiner, self._language, self._lengths = joiner, joiner.language, lengths
        self._weights, self._coding, self._on_better = weights, coding, on_better
        self._level, self._breadth = level, Breadth(2**level, 24 * 2**level)
        examples = np.arange(len(weights), dtype=np.int32)
        self._root = Substitutions((), self._language.head, codes, examples)
        self._worth = float(coding.bits(0, 0) - coding.bits(coding.true, 0)) / coding.true
        self._written, self._least = lengths.written, np.inf

    def evident_steps(self) -> list[Body]:
        """Recursive rules of one move, by which many true rows and hardly a false one lead to
        another true row."""
        head, pool = self._language.head, self._pool(self._root)
        moves = itertools.islice(self._moves((), head, tuple(range(len(head)))), _MOVES)
        steps = ((*body, BodyLiteral(ATOM, GOAL, arguments)) for body, _, arguments in moves)
        tallies = ((step, pool.cover([step]) @ self._weights) for step in steps)
        least = self._coding.true / 3
        return [step for step, (true, false, _) in tallies if true > max(least, 20 * false)]

    def search(self, incumbent: Hypothesis, trusts_labels: bool, recursion_first: bool) -> None:
        """With `trusts_labels`, a recursive rule reads the goal's labels, not what follows."""
        pool, before = self._pool(self._root), self._joiner.work
        steps = [] if trusts_labels else [*filter(is_step, incumbent)]
        start = [body for body in incumbent if body not in steps]
        pool.cover([(), *self._written])
        self._note(pool, pool.select(start, self._lengths.unchanged), [])
        if steps and (root := self._joiner.reached(self._root, steps)):
            self._note(self._pool(root), tuple(start), steps)
        if recursion_first:
            self._add_recursion(start, steps, _LEAST_WORK * 2**self._level)
        best = self._cover(pool, start, [], self._breadth, trusts_labels)
        is_simple = len(best) == 1 and (pool.cover(best) == (self._weights[:, 0] > 0)).all()
        if not recursion_first and (steps or not (trusts_labels or is_simple)):
            self._add_recursion(start, steps, max(self._joiner.work - before, _LEAST_WORK))

    def _pool(self, root: Substitutions) -> Pool:
        return Pool(self._joiner, self._lengths, root, self._weights, self._coding)

    def _note(self, pool: Pool, rules: Hypothesis, steps: Sequence[Body]) -> float:
        bits = pool.bits(rules) + sum(map(self._lengths.of, steps))
        if bits < self._least - 1e-6:
            self._least = bits
            self._on_better((*rules, *steps))
        return bits

    def _next_rule(
        self,
        pool: Pool,
        others: Sequence[Body],
        starts: Sequence[Body],
        breadth: Breadth,
        may_recurse: bool,
    ) -> Body | None:
        """A precise rule for the true examples that the others do not cover."""
        weights = self._weights * ~(pool.cover(others) & (self._weights[:, 0] > 0))[:, None]
        if not weights[:, 0].any():
            return None
        beam = Beam(self._joiner, pool.root, weights, self._worth, breadth, pool.add, may_recurse)
        found = beam.search(starts)
        return None if found is None else pool.simplified(found)

    def _cover(
        self,
        pool: Pool,
        start: Sequence[Body],
        steps: Sequence[Body],
        breadth: Breadth,
        may_recurse: bool = False,
    ) -> Hypothesis:
        """Covers the true examples with precise rules, and then mends the best choice of rules."""

        def next_rule(others: Sequence[Body], starts: Sequence[Body]) -> list[Body]:
            found = self._next_rule(pool, others, starts, breadth, may_recurse)
            return [] if found is None else [found]

        precise: list[Body] = []
        best, idle = pool.select(start), 0
        least = self._note(pool, best, steps)
        while len(precise) < _MOST_RULES and (found := next_rule(precise, self._written)):
            precise += found
            best = pool.select(best, precise)
            bits = self._note(pool, best, steps)
            least, idle = (bits, 0) if bits < least else (least, idle + 1)
            spent = sum(map(self._lengths.of, [*precise, *steps]))
            if idle > 2 + self._level or spent > self._least + _SLACK_BITS:
                break
        is_leading = least < self._least + _SLACK_BITS and breadth is self._breadth
        for rule in (*best, None) if is_leading else ():
            others = [other for other in best if other != rule]
            nearby = [] if rule is None else [rule, *self._language.generalisations(rule)]
            pool.cover(nearby)
            best = pool.select(best, others + next_rule(others, nearby or self._written))
            self._note(pool, best, steps)
        return best

    def _add_recursion(self, bases: Sequence[Body], steps: Sequence[Body], work: int) -> None:
        """Tries recursive rules one by one, finding the other rules anew for each, and goes on
        from the best with a second and a third. Each stage takes about this much `work`."""
        known = [*bases, *self._lengths.unchanged]
        least = self._coding.bits(self._coding.true, 0) + sum(
            map(self._lengths.of, self._lengths.unchanged)
        )

        def tried(choices: Iterable[list[Body]], finds_rules: bool = True) -> Iterator[_Trial]:
            end = self._joiner.work + work
            for some in itertools.takewhile(lambda _: self._joiner.work < end, choices):
                is_short = least + sum(map(self._lengths.of, some)) < self._least
                root = self._joiner.reached(self._root, some) if is_short else None
                if root and len(root.examples) > len(self._weights):
                    pool = self._pool(root)
                    pool.cover([*known, *self._written])
                    rules = (
                        self._cover(pool, known, some, _NARROW)
                        if finds_rules
                        else pool.select(known)
                    )
                    yield _Trial(self._note(pool, rules, some), some, rules)

        candidates = [*dict.fromkeys(self._steps())] if self._can_recurse() else []
        ranked = sorted(tried([step] for step in candidates))
        best = min([*ranked[:1], *tried([list(steps)] if steps else [])], default=None)
        while best:
            last, chosen = best.bits, best.steps
            known = [*best.rules, *self._lengths.unchanged]
            more = ([*chosen, *one.steps] for one in ranked if one.steps[0] not in chosen)
            altered = (
                [*chosen[:i], other, *chosen[i + 1 :]]
                for i, step in enumerate(chosen)
                for other in self._nearby(step)
            )
            trials = [*tried(more), *tried(altered, finds_rules=False)]
            best = min((trial for trial in trials if trial.bits < last - 1e-6), default=None)
            if len(chosen) > self._level and last > self._least:
                return

    def _steps(self) -> Iterator[Body]:
        """Recursive rules: those that the labels bear out, then any that moves an argument."""
        head, pool = self._language.head, self._pool(self._root)
        yield from self.evident_steps()
        rules: list[Body] = []
        for _ in range(2 + self._level):
            if (found := self._next_rule(pool, rules, (), self._breadth, True)) is not None:
                rules.append(found)
        yield from filter(self._is_sound, (*rules, *pool.select(rules)))
        moves = [*self._moves((), head, tuple(range(len(head))))][: _MOVES * 2**self._level]
        twice = (second for move in moves for second in self._moves(*move))
        for i, (body, _, arguments) in enumerate(
            [*moves, *itertools.islice(twice, 8 * len(moves))]
        ):
            step = (*body, BodyLiteral(ATOM, GOAL, arguments))
            if i < len(moves) and (table := self._joiner.matched(self._root, step)):
                beam = Beam(self._joiner, table, self._weights, self._worth, _NARROW, pool.add)
                yield from filter(None, [beam.search()])
            yield step

    def _can_recurse(self) -> bool:
        """Only if some column of the goal shares its sort with another column."""
        background = self._language.background
        sorts = [role.sort for one in (background.goal, *background.given) for role in one.roles]
        return any(sorts.count(role.sort) > 1 for role in self._language.head)

    def _is_sound(self, body: Body) -> bool:
        """Whether it is recursive, and its other literals give the recursive one its values."""
        others = [literal for literal in body if not literal.is_recursive]
        bound = {*range(len(self._language.head)), *(a for one in others for a in one.arguments)}
        is_bound = all(bound.issuperset(literal.arguments) for literal in body)
        is_linear = len(others) == len(body) - 1
        return is_bound and is_linear and [*self._language.connected(others)] == others

    def _moves(
        self, body: Body, roles: Roles, arguments: tuple[int, ...]
    ) -> Iterator[tuple[Body, Roles, tuple[int, ...]]]:
        """Each literal that leads from one of these variables to another to take its place."""
        options = self._language.refinements(roles, 0, False)
        for i, _ in sorted(options.openers, key=lambda opener: opener[1]):
            given = [a for a in options.literals[i].arguments if a != FREE]
            literal, more = self._language.opened(options.literals[i], roles)
            for old, new in itertools.product(given, range(len(roles), len(more))):
                if given == [old] and old in arguments and more[new].sort is more[old].sort:
                    yield (*body, literal), more, tuple(new if a == old else a for a in arguments)

    def _nearby(self, step: Body) -> Iterator[Body]:
        """The rule with a condition less, or with one more that introduces no variable."""
        yield from filter(self._is_sound, self._language.generalisations(step))
        roles = self._language.head
        for literal in step:
            roles = self._language.opened(literal, roles)[1]
        options = self._language.refinements(roles, 0, False)
        for i in np.argsort(options.bits, kind="stable"):
            if options.literals[i].operation == NOT or FREE not in options.literals[i].arguments:
                yield (*step, options.literals[i])
