"""Choosing among the rules that were found, by minimum description length.

The length of a program is the bits to write its rules, and then the labels that it gets wrong.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.learner.induction.joins import ATOM
from kosumi.learner.induction.language import Body, BodyLiteral, Language
from kosumi.learner.induction.substitutions import Joiner, Substitutions

Hypothesis = tuple[Body, ...]
# A rule can be written in many ways, so its code is longer than it need be. RIPPER halves it.
_REDUNDANCY = 0.7
# Few labels are usually made with care: so many bits say that they are not, fewer if they are many.
_FLAW_BITS, _FEW = 32.0, 16
_REMOVAL_BITS, _DROP_BITS = 5.0, 4.0


class Variant(NamedTuple):
    """One of the goal's own rules, by its number, perhaps without one of its conditions."""

    rule: int
    dropped: int | None


class Coding(NamedTuple):
    """For labels of these weights. Without `has_false`, the false ones are only unlabelled."""

    true: float
    false: float
    has_false: bool

    def bits(self, covered_true: Array | float, covered_false: Array | float) -> Array:
        total, missed = self.true + self.false, np.maximum(self.true - covered_true, 0)
        errors = missed + covered_false * self.has_false
        flaw = (errors > 1e-3) * _FLAW_BITS * min(1, _FEW / self.true)
        if self.has_false:
            return np.asarray(flaw + errors * np.log2(np.e * total / np.maximum(errors, 1)))
        # From true rows alone, a program is better the fewer other rows it allows.
        within = covered_true * np.log2(np.maximum(covered_true + covered_false, 1))
        return np.asarray(flaw + within + missed * np.log2(4 * total))


class Lengths:
    """The bits of rules. `variants` is by the number of the extension that has their matches.

    `written` has each as a rule, and `unchanged` is the author's own program. Keeping one of its
    rules saves what it costs to remove it.
    """

    def __init__(self, language: Language, variants: Mapping[int, Variant]) -> None:
        self._language, self.variants = language, variants
        extensions = language.background.extensions
        bodies = {
            (BodyLiteral(ATOM, n, tuple(range(len(extensions[n].roles)))),): variant
            for n, variant in variants.items()
        }
        self.written: Hypothesis = tuple(bodies)
        self.unchanged: Hypothesis = tuple(b for b, one in bodies.items() if one.dropped is None)

    def variant_of(self, body: Body) -> Variant | None:
        is_atom = body and body[0].operation == ATOM
        return self.variants.get(body[0].relation) if is_atom else None

    def of(self, body: Body) -> float:
        bits = _REDUNDANCY * self._language.bits(body)
        if variant := self.variant_of(body):
            bits += _DROP_BITS * (variant.dropped is not None) - _REMOVAL_BITS
        return bits


class Pool:
    """Rules with the examples that they cover. weights[example] is as `joins` has it."""

    def __init__(
        self, joiner: Joiner, lengths: Lengths, root: Substitutions, weights: Array, coding: Coding
    ) -> None:
        self.root, self.weights, self._coding = root, weights, coding
        self._joiner, self._lengths = joiner, lengths
        self.covers: dict[Body, Array | None] = {}
        self._shortest: dict[tuple[bytes, int], tuple[float, Body]] = {}

    def add(self, table: Substitutions) -> Array:
        cover = np.zeros(len(self.weights), bool)
        cover[table.examples[self._joiner.grounded(table, table.body)]] = True
        variant = self._lengths.variant_of(table.body)
        key = np.packbits(cover).tobytes(), variant.rule if variant else -1
        entry = self._lengths.of(table.body), table.body
        self._shortest[key] = min(entry, self._shortest.get(key, entry))
        self.covers[table.body] = cover
        return cover

    def cover(self, bodies: Iterable[Body]) -> Array:
        """The examples that any of the rules covers. They join the pool."""
        covered = np.zeros(len(self.weights), bool)
        for body in bodies:
            if body not in self.covers:
                table = self._joiner.matched(self.root, body)
                self.covers[body] = self.add(table) if table else None
            if (own := self.covers[body]) is not None:
                covered |= own
        return covered

    def bits(self, rules: Sequence[Body]) -> float:
        true, false, _ = self.cover(rules) @ self.weights
        return float(self._coding.bits(true, false)) + sum(map(self._lengths.of, rules))

    def simplified(self, body: Body) -> Body:
        """Without the literals that exclude no false example."""
        false = self.cover([body]) @ self.weights[:, 1]
        for shorter in self._joiner.language.generalisations(body):
            is_as_precise = self.cover([shorter]) @ self.weights[:, 1] <= false
            if is_as_precise and self.covers[shorter] is not None:
                return self.simplified(shorter)
        return body

    def select(self, *starts: Sequence[Body]) -> Hypothesis:
        """The shortest program that a local search finds, from each of these."""
        self.cover(body for start in starts for body in start)
        usable = [[body for body in start if self.covers[body] is not None] for start in starts]
        found = [body for _, body in self._shortest.values()]
        rules = list(dict.fromkeys([*(body for start in usable for body in start), *found]))
        if not rules:
            return ()
        covers = np.array([self.covers[body] for body in rules])
        variants = map(self._lengths.variant_of, rules)
        owners = [one.rule if one else -1 - i for i, one in enumerate(variants)]
        lengths = np.array([*map(self._lengths.of, rules)])
        cover = _SetCover(covers, self.weights[:, :2], lengths, np.array(owners), self._coding)
        ends = [cover.improved([*dict.fromkeys(map(rules.index, start))]) for start in usable]
        self._joiner.check()
        return tuple(rules[i] for i in min(ends)[1])


class _SetCover:
    """covers[rule, example]. Of the rules that have one owner, at most one is chosen."""

    def __init__(
        self, covers: Array, weights: Array, lengths: Array, owners: Array, coding: Coding
    ) -> None:
        # Examples that no rule tells apart count as one.
        packed = np.ascontiguousarray(np.packbits(covers, axis=0).T)
        keys = packed.view(f"V{packed.shape[1]}").ravel()
        _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
        self._weights = np.column_stack([np.bincount(kinds, column) for column in weights.T])
        self._covers = np.ascontiguousarray(covers[:, firsts])
        self._matrix = self._covers.astype(np.float32)
        self._lengths, self._owners, self._coding = lengths, owners, coding

    def improved(self, chosen: list[int]) -> tuple[float, list[int]]:
        """Drops each rule in turn and adds others, for as long as that shortens the program."""
        latest = {self._owners[rule]: rule for rule in chosen}
        best = self._grown(list(latest.values()), None)
        untried = list(best[1])
        while untried:
            dropped = untried.pop()
            tried = self._grown([rule for rule in best[1] if rule != dropped], dropped)
            if tried[0] < best[0] - 1e-6:
                best, untried = tried, list(tried[1])
        return best

    def _grown(self, chosen: list[int], banned: int | None) -> tuple[float, list[int]]:
        """Adds the best rule each time, and goes on a little where that is no gain."""
        best, idle = (np.inf, chosen), 0
        while True:
            covered = np.asarray(self._covers[chosen].any(axis=0))
            tally, length = covered @ self._weights, self._lengths[chosen].sum()
            bits = float(self._coding.bits(*tally) + length)
            best, idle = ((bits, chosen), 0) if bits < best[0] else (best, idle + 1)
            gains = self._matrix @ (self._weights * ~covered[:, None]).astype(np.float32)
            totals = self._coding.bits(*(tally + gains).T) + self._lengths
            is_useless = (gains[:, 0] == 0) & (self._lengths >= 0)
            totals[is_useless | (self._owners[:, None] == self._owners[chosen]).any(axis=1)] = (
                np.inf
            )
            totals[[] if banned is None else banned] = np.inf
            if idle == 2 or totals.min() == np.inf:
                return best
            chosen = [*chosen, int(totals.argmin())]
