"""Growing a small rule base on standardised inputs.

It starts with one rule for each class. Each round gives every rule its best change of one
condition, and fits the numbers. When no change pays for itself, rules are split in two, each in the
direction that lowers the loss fastest, and the rounds start again. The loss is the negative log
likelihood, plus a price for each condition, each rule and each input.
"""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from kosumi.base.jit import Array
from kosumi.learner.fuzzy import descent
from kosumi.learner.fuzzy.descent import ANY, BELL, FALLING, LABEL, LEAST_GAP, RISING

# In nats. A class gains from many weak conditions, which a number does not.
_CLASS_CONDITION_PRICE, _CONDITION_PRICE, _RULE_PRICE = 0.7, 2.0, 2.0
_INPUT_WEIGHT = 1.5  # Reading one more input costs as much as so many conditions.
# How strongly centres, log sharpnesses, log weights and outputs are held to where they start.
_PULLS = (4.0, 20.0, 0.05, 0.1)
_LONG_RULE = 8
_MARGIN = 1.3  # Times the log of the number of classes: the nats by which the right one should win.
_SEEDS = 5  # The conditions that a rule starts afresh with.
_LEAST_ERROR = 0.05  # As a share of the output's deviation. Less is not worth more conditions.
_ROUNDS, _STEPS, _LAST_STEPS, _RATE = 30, 20, 120, 0.08
_GRACE = 2  # The rounds before a new rule may be dropped.
_EXACT_TRIES = 4
MOST_OUTPUTS = 7


class Partition:
    """The terms of all inputs, each input's after its ANY. `labels` has each input's number of
    labels, or 0 if it is a number; then it gets `count` terms, or one for each of its values."""

    def __init__(self, table: Array, labels: Sequence[int], count: int) -> None:
        terms: list[tuple[float, ...]] = []
        lows, highs = table.min(axis=0), table.max(axis=0)
        ends = np.quantile(table, [0.3 / count, 1 - 0.3 / count], axis=0).T
        distinct = 1 + (np.diff(np.sort(table, axis=0), axis=0) > 0).sum(axis=0)
        for j, (first, last) in enumerate(ends.tolist()):
            terms.append((j, ANY, 0, 0, 0, 0))
            terms += [(j, LABEL, code, math.log(2), code, code) for code in range(labels[j])]
            own = 0 if labels[j] else min(count, max(distinct[j], 2))
            first, last = (first, last) if last - first > 0.5 else (lows[j], highs[j])
            for t in range(own):
                shape, gap = (
                    FALLING if t == 0 else BELL if t < own - 1 else RISING,
                    (last - first) / (own - 1),
                )
                limits = lows[j] + t * LEAST_GAP, highs[j] - (own - 1 - t) * LEAST_GAP
                terms.append((j, shape, first + t * gap, -math.log(gap), *limits))
        fields = np.array(terms, float).T
        self.inputs, self.shapes = fields[:2].astype(np.int64)
        self.usual, self.limits = fields[2:4], fields[4:]
        self.anys = np.flatnonzero(self.shapes == ANY)
        self.lasts = np.append(self.anys[1:], len(terms)) - 1


class Growth:
    """conditions[rule, input] is a term's number. `numbers` has the terms' centres and log
    sharpnesses. `conclusions` are classes, or places in `outputs`.
    """

    def __init__(self, table: Array, wanted: Array, classes: int, partition: Partition) -> None:
        self._table, self._wanted, self._is_class = table, wanted.astype(float), classes > 0
        self.partition, self.numbers = partition, partition.usual.copy()
        self.conclusions = np.unique(wanted).astype(int) if classes else np.zeros(1, int)
        self.conditions = np.tile(partition.anys, (len(self.conclusions), 1))
        self.weights = np.log([np.mean(wanted == c) if classes else 1 for c in self.conclusions])
        self.outputs = np.zeros(0 if classes else 1)
        self._columns = table.T[partition.inputs].astype(np.float32)
        self._logs = self._log_degrees(np.arange(len(partition.inputs)))
        self._margin = _MARGIN * math.log(max(classes, 1))
        self._condition_price = _CLASS_CONDITION_PRICE if classes else _CONDITION_PRICE
        self._is_condition = partition.shapes != ANY

    def grown(self, most_rules: int, should_stop: Callable[[], bool]) -> "Growth":
        """Stops splitting once that no longer pays, or when told to."""
        best = self._settled(should_stop)
        while (size := len(best.weights)) < most_rules and not should_stop():
            tried = best._split(min(size, most_rules - size))._settled(should_stop)
            if tried._cost() > best._cost() - 1:
                break
            best = tried
        best._share_outputs()
        best._descend(_LAST_STEPS)
        return best

    def _settled(self, should_stop: Callable[[], bool]) -> Self:
        for count in range(_ROUNDS):
            self._descend(_STEPS)
            if should_stop():
                break
            strengths = self._strengths()
            gains = [self._change_condition(rule, strengths) for rule in range(len(strengths))]
            if count >= _GRACE and sum(gains) + self._drop_rules(strengths) < 1:
                break
        return self

    def _log_degrees(self, terms: Array) -> Array:
        centres, sharpnesses = self.numbers[:, terms, None].astype(np.float32)
        shapes = self.partition.shapes[terms, None]
        least = np.array([0, 0, -np.inf, -np.inf, -1], np.float32)[shapes]
        most = np.array([0, np.inf, 0, np.inf, 1], np.float32)[shapes]
        distances = np.minimum(np.maximum(self._columns[terms] - centres, least), most)
        return np.asarray(distances**2 * (np.exp(2 * sharpnesses) / -2))

    def _used(self) -> Array:
        """How many rules use each term."""
        counts = np.bincount(self.conditions.ravel(), minlength=len(self._logs))
        return np.asarray(counts * self._is_condition)

    def _length(self) -> float:
        """Of the rules, as a share of what counts as long."""
        return float(max(self._used().sum() / len(self.weights), 2) / _LONG_RULE)

    def _strengths(self) -> Array:
        """Their logarithms, by rule and row, less the margin."""
        uses = np.zeros((len(self.weights), len(self._logs)), np.float32)
        np.put_along_axis(uses, self.conditions, 1, axis=1)
        margins = (
            self._margin * (self.conclusions[:, None] == self._wanted) if self._is_class else 0
        )
        return np.asarray(uses @ self._logs + self.weights[:, None] - margins)

    def _shares(self, strengths: Array) -> tuple[Array, Array, Array]:
        """Each rule's share of each row, what it gives there, and what they all give.

        A rule gives its output, or for classes 1 where it is right and 0 elsewhere.
        """
        shares = np.exp(np.maximum(strengths - strengths.max(axis=0), -60))
        shares /= shares.sum(axis=0)
        if self._is_class:
            own = self.conclusions[:, None] == self._wanted
        else:
            own = self.outputs[self.conclusions, None]
        return shares, own, (shares * own).sum(axis=0)

    def _loss(self, given: Array) -> Array:
        """Over the last axis."""
        if self._is_class:  # No label is so sure that it may cost without bound.
            return np.asarray(-np.log(np.maximum(given, 0) + 1e-4).sum(axis=-1))
        return np.asarray(np.log(self._variance(given)) * len(self._wanted) / 2)

    def _variance(self, given: Array) -> Array:
        return np.asarray(((given - self._wanted) ** 2).mean(axis=-1) + _LEAST_ERROR**2)

    def _cost(self) -> float:
        stated = self._is_condition[self.conditions]
        price = self._condition_price * (stated.sum() + _INPUT_WEIGHT * stated.any(axis=0).sum())
        loss = self._loss(self._shares(self._strengths())[2])
        return float(loss + price + _RULE_PRICE * len(stated))

    def _slopes(self, share: Array, own: Array, given: Array) -> tuple[Array, Array]:
        """The loss's first and second derivatives by a rule's log strength, in each row."""
        moved = share * (own - given)
        if self._is_class:
            slope = -moved / (given + 1e-4)
            return slope, np.maximum(share * (1 - share), np.abs(slope) / 4)
        variance = self._variance(given)
        return (given - self._wanted) * moved / variance, moved**2 / variance

    def _change_condition(self, rule: int, strengths: Array) -> float:
        """Ranks all changes by a quadratic guess, makes the best that pays, and gives its gain."""
        shares, owns, given = self._shares(strengths)
        share, own = shares[rule], owns[rule]
        slope, curve = (one.astype(np.float32) for one in self._slopes(share, own, given))
        now = self.conditions[rule][self.partition.inputs]
        telling = np.flatnonzero(curve >= curve.max() / 200)  # In most rows a rule has no say.
        logs, slope, curve = self._logs.take(telling, axis=1), slope[telling], curve[telling]
        changes, total = logs - logs[now], curve.sum() + 1e-6
        # The rule's weight moves too, so that a change does not weaken it on the whole.
        shifts = changes @ curve / total
        changes -= shifts[:, None]
        first, second = changes @ slope, changes**2 @ curve + 1e-6
        # A term that no rule uses yet may be as sharp as suits this one.
        is_free = (self._used() == 0) & ~self._is_condition[now]
        scales = np.where(is_free, np.clip(-first / second, 0.05, 1.5), 1)
        is_read = np.delete(self._is_condition[self.conditions], rule, axis=0).any(axis=0)
        prices = self._condition_price * (1 + _INPUT_WEIGHT * ~is_read)[self.partition.inputs]
        prices *= 1.0 * self._is_condition - self._is_condition[now]
        guesses = scales * first + scales**2 * second / 2 + prices
        guesses[self.conditions[rule]] = np.inf
        tried = np.argsort(guesses)[:_EXACT_TRIES]
        moves = self._logs[tried] - self._logs[now[tried]] - shifts[tried, None]
        moves *= scales[tried, None]
        gained = share * np.expm1(np.minimum(moves, 60))
        losses = self._loss((given + gained * own) / np.maximum(1 + gained, 1e-12)) + prices[tried]
        best, gain = int(losses.argmin()), float(self._loss(given) - losses.min())
        if gain < 0.01:
            return 0
        term = tried[best]
        self.conditions[rule, self.partition.inputs[term]] = term
        self.numbers[1, term] += math.log(scales[term]) / 2
        self._logs[term] *= scales[term]
        self.weights[rule] -= shifts[term] * scales[term]
        strengths[rule] += moves[best]
        return gain

    def _drop_rules(self, strengths: Array) -> float:
        """Drops those that are not worth their price, and gives the gain."""
        total = 0.0
        while len(strengths) > 1:
            shares, own, given = self._shares(strengths)
            losses = self._loss((given - shares * own) / np.maximum(1 - shares, 1e-9))
            prices = _RULE_PRICE + self._condition_price * self._is_condition[self.conditions].sum(
                axis=1
            )
            gains = self._loss(given) - losses + prices
            gains[(shares.max(axis=1) > 1 - 1e-9) & (not self._is_class)] = 0
            if self._is_class:
                gains[np.bincount(self.conclusions)[self.conclusions] == 1] = 0
            if gains.max() <= 0:
                break
            kept, total = np.arange(len(gains)) != gains.argmax(), total + gains.max()
            strengths, self.weights = strengths[kept], self.weights[kept]
            self.conditions, self.conclusions = self.conditions[kept], self.conclusions[kept]
        return total

    def _split(self, count: int) -> "Growth":
        """A copy in which the most promising rules are two each, with unlike conditions.

        Long rules would leave their halves nearly alike. So they start afresh, from the direction
        in which their own rows vary most.
        """
        shares, owns, given = self._shares(self._strengths())
        plans, is_afresh = [], self._is_class and self._length() > 1
        for rule, (share, own) in enumerate(zip(shares, owns, strict=True)):
            centred = self._table - share @ self._table / (share.sum() + 1e-9)
            if self._is_class:
                slope = -share * own if is_afresh else self._slopes(share, own, given)[0]
                values, vectors = np.linalg.eigh(centred.T * slope @ centred)
                plans.append((values[0], rule, vectors[:, 0]))
            else:
                miss = share * (self._wanted - given)
                direction = miss @ centred / np.sqrt(share @ centred**2 + 1)
                error = np.sqrt(miss @ (self._wanted - given))
                plans.append((-np.abs(direction).max() - error, rule, direction))
        twin = copy.copy(self)
        parents = [rule for _, rule, _ in sorted(plans, key=lambda plan: plan[0])[:count]]
        rules = np.r_[np.arange(len(plans)), parents]
        twin.conditions, twin.conclusions = self.conditions[rules], self.conclusions[rules]
        twin.weights, twin.numbers, twin._logs = (
            self.weights[rules],
            self.numbers.copy(),
            self._logs.copy(),
        )
        if is_afresh:
            twin.conditions[:], twin.weights[:] = self.partition.anys, 0
        for child, parent in enumerate(parents, len(plans)):
            direction = plans[parent][2]
            for j in np.argsort(-np.abs(direction))[: _SEEDS if is_afresh else 1 + self._is_class]:
                if abs(direction[j]) >= np.abs(direction).max() / 2:
                    pair = [parent, child][:: 1 if direction[j] > 0 else -1]
                    twin.conditions[pair, j] = self._halves(
                        j, self.conditions[parent, j], shares[parent]
                    )
            for one in (
                () if is_afresh else (parent, child)
            ):  # Each starts with half of the rule's strength.
                change = (
                    self._logs[twin.conditions[one]] - self._logs[self.conditions[parent]]
                ).sum(axis=0)
                mass = shares[parent] @ np.exp(np.minimum(change, 30)) / shares[parent].sum()
                twin.weights[one] -= math.log(2 * max(mass, 1e-3))
        if not self._is_class:
            twin.outputs, twin.conclusions = self.outputs[twin.conclusions], np.arange(len(rules))
            twin.outputs[parents] -= 0.2
            twin.outputs[len(plans) :] += 0.2
        return twin

    def _halves(self, input_: int, term: int, share: Array) -> tuple[int, int]:
        """A lower and a higher term of the input, to take this one's place."""
        first, last = self.partition.anys[input_] + 1, self.partition.lasts[input_]
        if self.partition.shapes[first] == LABEL:
            likeliest = first + np.argsort(self._logs[first : last + 1] @ -share)
            return min(likeliest[:2]), max(likeliest[:2])
        if term < first:
            return first, last
        return (term, term + 1) if term - first < last - term else (term - 1, term)

    def _share_outputs(self) -> None:
        """Merges the nearest outputs, until they are few enough to have names."""
        if self._is_class:
            return
        groups = [[rule] for rule in np.argsort(self.outputs[self.conclusions]).tolist()]
        values, masses = (
            self.outputs[self.conclusions],
            self._shares(self._strengths())[0].sum(axis=1) + 1e-9,
        )
        while True:
            means = np.array([np.average(values[own], weights=masses[own]) for own in groups])
            if len(groups) <= MOST_OUTPUTS:
                break
            sizes = np.array([masses[own].sum() for own in groups])
            i = int((np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1])).argmin())
            groups[i : i + 2] = [groups[i] + groups[i + 1]]
        self.outputs = means
        for place, own in enumerate(groups):
            self.conclusions[own] = place

    def _descend(self, steps: int) -> None:
        partition, used = self.partition, np.flatnonzero(self._used())
        places, rules = np.cumsum(self._used() > 0) - 1, []
        for conclusion, conditions in zip(self.conclusions.tolist(), self.conditions, strict=True):
            own = places[conditions[self._is_condition[conditions]]].tolist()
            rules += [conclusion, len(own), *own]
        sizes = [len(used), len(used), len(self.weights), len(self.outputs)]
        knobs = np.zeros((sum(sizes), descent.FIELDS))
        values, others = knobs[:, descent.VALUE], slice(2 * len(used), None)
        values[:] = np.concatenate(
            [*self.numbers[:, used], self.weights - self.weights.mean(), self.outputs]
        )
        knobs[: 2 * len(used), descent.USUAL] = partition.usual[:, used].ravel()
        knobs[:, descent.PULL] = np.repeat(_PULLS, sizes)
        # The terms of long rules share the evidence, so they are held nearer to their start.
        length = self._length()
        knobs[: 2 * len(used), descent.PULL] *= max(length, 1)
        knobs[:, descent.LEAST] = np.repeat([0, -4, -20, self._wanted.min()], sizes)
        knobs[:, descent.MOST] = np.repeat([0, 4, 20, self._wanted.max()], sizes)
        knobs[: len(used), [descent.LEAST, descent.MOST]] = partition.limits[:, used].T
        precision = (
            0.0 if self._is_class else float(1 / self._variance(self._shares(self._strengths())[2]))
        )
        arguments: tuple[Any, ...] = (
            *(self._table, self._wanted, *self._table.shape, knobs, len(knobs)),
            *(np.column_stack([partition.inputs[used], partition.shapes[used]]), len(used)),
            *(np.array(rules), len(self.weights), precision, self._margin, steps, _RATE, length**2),
            np.empty(3 * len(used) + len(self.weights)),
        )
        descent.descend(*arguments)
        self.numbers[:, used] = values[: 2 * len(used)].reshape(2, -1)
        self.weights, self.outputs = np.split(values[others].copy(), [len(self.weights)])
        self._logs[used] = self._log_degrees(used)
