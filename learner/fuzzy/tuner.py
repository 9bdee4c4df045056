"""Lowering a system's squared error on examples. For classes, that of each class's share.

Each round tries every other term for each rule's conclusions, then takes Levenberg-Marquardt steps
on the numbers, with derivatives by finite differences of the compiled inference. Some rows are kept
aside, and the state that did best on them is the result, so noise is not learned by heart.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.jit import Array
from kosumi.kernel.fuzzy import model as m
from kosumi.kernel.fuzzy.custom import Bindings
from kosumi.kernel.fuzzy.inference import evaluate, strengths_by_row
from kosumi.kernel.fuzzy.layout import Flattened, Layout
from kosumi.kernel.fuzzy.model import FuzzyRule, Model
from kosumi.kernel.fuzzy.rebuilding import rebuilt
from kosumi.learner.fuzzy.knobs import Knobs
from kosumi.learner.splits import Split

SETS, WEIGHTS, CONSEQUENTS = "sets", "weights", "consequents"
_SHARE_FOR_STOPPING = 0.2
_MOST_ROWS, _MOST_COLUMNS = 6000, 1500
_STEPS_IN_A_ROUND, _PATIENCE = 3, 3
_NUDGE = 1e-4
_LEAST_WEIGHT = 0.01  # A rule that tuning silenced could leave a gap.
# A conclusion changes only if that saves this many times one row's mean squared error.
_EVIDENCE = 4.0


def sides_of(model: Model, rows: Array, share: float, seed: int) -> tuple[Array, Array]:
    """The rest, and about this share of the rows, and of each class of the first output."""
    strata = rows[:, len(model.inputs)] * model.outputs[0].is_labelled
    kept, aside = Split(share, seed).sides(strata, in_blocks=True)
    return rows[kept], rows[aside]


def errors(model: Model, rows: Array) -> Array:
    """Each output's mean squared error, or for classes the share that is wrong.

    A row is the inputs, then the wanted outputs.
    """
    inputs = len(model.inputs)
    given = evaluate(Flattened(model, Bindings()).layout, rows[:, :inputs]).outputs
    are_classes = [variable.is_labelled for variable in model.outputs]
    wanted = rows[:, inputs:]
    return np.asarray(
        np.where(are_classes, given != wanted, _misses(given, wanted) ** 2).mean(axis=0)
    )


def class_shares(model: Model, layout: Layout, conclusions: Array, output: int) -> Array:
    """shares[row, term] of a labelled output, from the strengths of the conclusions."""
    record = layout.variables[len(model.inputs) + output]
    spikes = layout.spikes[record["first_spike"] : record["end_spike"]]
    codes = np.array([*model.outputs[output].codes.values()])
    heights = conclusions[:, spikes["conclusion"]] @ (spikes["position"][:, None] == codes)
    totals = heights.sum(axis=1, keepdims=True)
    return np.where(totals > 0, heights / np.where(totals > 0, totals, 1), 1 / len(codes))


def _misses(given: Array, wanted: Array) -> Array:
    # An output with no default, where no rule fires, counts as wrong by the whole of its value.
    return np.where(np.isnan(given), np.abs(wanted), given - wanted)


@dataclass(frozen=True)
class _State:
    start: Model
    knobs: Knobs
    values: Array
    weights: Array
    rules: list[FuzzyRule]  # With the terms of `start`.

    @cached_property
    def model(self) -> Model:
        terms = (t for v in self.start.variables for t in v.terms if not t.junction)
        weighted = zip(self.rules, self.weights.tolist(), strict=True)
        rules = [replace(rule, weight=weight) for rule, weight in weighted]
        return rebuilt(self.start, {t: self.knobs.turned(t, self.values) for t in terms}, rules)

    @cached_property
    def flat(self) -> Flattened:
        return Flattened(self.model, Bindings())


class Tuner:
    def __init__(self, model: Model, rows: Array, parts: Collection[str], seed: int) -> None:
        for variable in (variable for variable in model.variables if variable.moves):
            cause = f"'{variable.name}' has a term that moves with inputs, which cannot be tuned"
            raise error(Code.BAD_FUZZY_SYSTEM, variable.place, cause)
        self._model, self._parts, self._inputs = model, parts, len(model.inputs)
        self._random = np.random.default_rng(seed)
        fitted, self._aside = sides_of(model, rows, _SHARE_FOR_STOPPING, seed + 1)
        self._rows = fitted[self._random.permutation(len(fitted))[:_MOST_ROWS]]
        ranges = np.where(np.ptp(rows, axis=0) > 0, np.ptp(rows, axis=0), 1.0)
        self._output_scales = ranges[self._inputs :]
        spans = dict(zip(model.columns, ranges.tolist(), strict=True))
        # A domain far wider than the examples is only a placeholder.
        self._knobs = Knobs(model, {v: s for v, s in spans.items() if v.high - v.low > 1000 * s})
        self._damping = 0.01

    def tune(
        self,
        rounds: int,
        on_round: Callable[[], object] = lambda: None,
        steps: int = _STEPS_IN_A_ROUND,
    ) -> Model:
        rules = self._model.rules
        weights = np.array([rule.weight for rule in rules])
        state = best = _State(self._model, self._knobs, self._knobs.start, weights, rules)
        least, idle = self._loss(state.flat.layout, self._aside), 0
        for _ in range(rounds):
            idle += 1
            for state in self._round(state, steps):  # noqa: B020 - each step starts from the last.
                loss = self._loss(state.flat.layout, self._aside)
                if loss < least:
                    idle = 0 if loss < 0.995 * least else idle
                    best, least = state, loss
            on_round()
            if idle >= _PATIENCE:
                break
        return best.model

    def _round(self, state: _State, steps: int) -> Iterator[_State]:
        if CONSEQUENTS in self._parts:
            yield (state := self._better_conclusions(state))
        for _ in range(steps):
            yield (state := self._better_numbers(state))

    def _residuals(self, layout: Layout, rows: Array) -> Array:
        model, (inputs, wanted) = self._model, np.hsplit(rows, [self._inputs])
        given, _, conclusions = strengths_by_row(layout, inputs)
        misses = _misses(given, wanted) / self._output_scales
        return np.hstack(
            [
                class_shares(model, layout, conclusions, i)
                - (wanted[:, [i]] == [*v.codes.values()])
                if v.is_labelled
                else misses[:, [i]]
                for i, v in enumerate(model.outputs)
            ]
        )

    def _loss(self, layout: Layout, rows: Array) -> float:
        return float((self._residuals(layout, rows) ** 2).sum())

    def _rows_of_each_rule(self, state: _State) -> list[Array]:
        """The rows on which each rule acts, which are the only ones that changing it can change."""
        layout, rules = state.flat.layout, self._model.rules
        acts = strengths_by_row(layout, self._rows[:, : self._inputs])[1] > 0
        return [np.flatnonzero(acts[:, i] | bool(rule.otherwise)) for i, rule in enumerate(rules)]

    def _better_conclusions(self, state: _State) -> _State:
        flat = Flattened(state.model, Bindings(), every_term=True)
        layout, rules = flat.layout, list(state.rules)
        enough = _EVIDENCE * self._loss(layout, self._rows) / len(self._rows)
        for number, own in enumerate(self._rows_of_each_rule(state)):
            rows, rule = self._rows[own], rules[number]
            clauses, split_at = [*rule.then, *rule.otherwise], len(rule.then)
            for i, written in enumerate(clauses if len(rows) else ()):
                if written.variable.kind == m.TSK:  # Its numbers are tuned instead.
                    continue
                link = layout.rules[number]["then_link"] + i
                first = chosen = int(layout.links[link])
                least, held = self._loss(layout, rows) - enough, flat.conclusions[first].clause
                for term, original in zip(held.variable.terms, written.variable.terms, strict=True):
                    layout.links[link] = tried = flat.spare(first, replace(held, term=term))
                    if (loss := self._loss(layout, rows)) < least:
                        least, chosen = loss, tried
                        clauses[i] = replace(written, term=original)
                layout.links[link] = chosen
            then, otherwise = tuple(clauses[:split_at]), tuple(clauses[split_at:])
            rules[number] = replace(rule, then=then, otherwise=otherwise)
        return replace(state, rules=rules)

    def _better_numbers(self, state: _State) -> _State:
        knobs = self._knobs.all
        parts = [CONSEQUENTS if knob.variable.kind == m.TSK else SETS for knob in knobs]
        parts += [WEIGHTS if weight else "" for weight in state.weights]
        free = [i for i, part in enumerate(parts) if part in self._parts]
        if not free:
            return state
        free = sorted(self._random.permutation(free)[:_MOST_COLUMNS].tolist())
        residuals = self._residuals(state.flat.layout, self._rows)
        jacobian = self._jacobian(state, free, residuals)
        gradient = jacobian.T @ residuals.ravel()
        # A weight that is already 1 and wants to rise is left out, so that the rest make up for it.
        is_stuck = np.r_[np.zeros(len(knobs), bool), state.weights >= 1][free] & (gradient < 0)
        jacobian[:, is_stuck], gradient[is_stuck] = 0, 0
        curvature, loss = jacobian.T @ jacobian, float((residuals**2).sum())
        scales = np.r_[[knob.scale for knob in knobs], np.ones(len(state.weights))]
        for _ in range(8):
            step = np.zeros(len(scales))
            damped = curvature + self._damping * len(self._rows) * np.eye(len(free))
            step[free] = -np.linalg.solve(damped, gradient)
            turns, changes = np.split(step * scales, [len(knobs)])
            values = self._knobs.kept_in_order(state.values, state.values + turns)
            weights = (state.weights + changes).clip(np.minimum(state.weights, _LEAST_WEIGHT), 1)
            tried = replace(state, values=values, weights=weights)
            if self._loss(tried.flat.layout, self._rows) < loss:
                self._damping = max(self._damping / 4, 1e-9)
                return tried
            self._damping = min(self._damping * 5, 10.0)
        return state

    def _jacobian(self, state: _State, free: list[int], residuals: Array) -> Array:
        knobs, layout = self._knobs.all, state.flat.layout
        jacobian = np.zeros((*residuals.shape, len(free)))
        rows_of_rule = self._rows_of_each_rule(state)
        for column, index in enumerate(free):
            rows: Array | slice = slice(None)
            if index >= len(knobs):
                nudge, rows = -_NUDGE, rows_of_rule[index - len(knobs)]
                nudged = layout._replace(rules=layout.rules.copy())
                nudged.rules["weight"][index - len(knobs)] += nudge
            else:
                nudge, nudged = self._nudged(state, index)
            change = self._residuals(nudged, self._rows[rows]) - residuals[rows]
            # A jump, as where a rule starts to fire in a gap, says nothing of the slope.
            jacobian[rows, :, column] = np.where(abs(change) < 0.05, change, 0) / nudge
        return jacobian.reshape(-1, len(free))

    def _nudged(self, state: _State, index: int) -> tuple[float, Layout]:
        """The nudge that the order allows, and the layout with that one knob turned."""
        knob, values = self._knobs.all[index], state.values.copy()
        values[index] += _NUDGE * knob.scale
        is_allowed = self._knobs.kept_in_order(state.values, values)[index] == values[index]
        nudge = _NUDGE if is_allowed else -_NUDGE
        values[index] = state.values[index] + nudge * knob.scale
        if knob.variable.is_output and knob.variable.kind != m.TSK:
            return nudge, replace(state, values=values).flat.layout
        # Other sets are only numbers in the layout, which is far quicker to patch than to rebuild.
        now = state.model.variables[self._model.variables.index(knob.variable)]
        changed = {
            now.terms[knob.variable.terms.index(term)]: self._knobs.turned(term, values).parameters
            for term, _ in knob.slots
        }
        return nudge, state.flat.with_parameters(changed)
