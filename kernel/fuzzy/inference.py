"""Mamdani inference on a layout, compiled. A rule with a term at zero is never visited."""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from kosumi.kernel.fuzzy.defuzzify import defuzzify
from kosumi.kernel.fuzzy.layout import RULES_IN_A_WORD, Layout
from kosumi.kernel.fuzzy.operators import norm
from kosumi.kernel.fuzzy.sets import degree
from kosumi.kernel.jit import Array, compiled, inlined


class Evaluation(NamedTuple):
    """`outputs` has a row for each row of inputs, and `unfired` counts for each output the rows
    that took its default. The other arrays are the working of the last row."""

    outputs: Array
    unfired: Array
    values: Array
    set_degrees: Array
    rule_strengths: Array
    conclusion_strengths: Array
    candidates: Array


def evaluate(layout: Layout, inputs: Array) -> Evaluation:
    """inputs[row, input], none of them NaN."""
    count = len(layout.variables) - inputs.shape[1]
    evaluation = Evaluation(
        np.empty((len(inputs), count)),
        np.zeros(count, np.int64),
        np.empty(len(layout.variables)),
        np.empty(len(layout.sets)),
        np.zeros(len(layout.rules)),
        np.empty(len(layout.conclusions)),
        np.empty_like(layout.every_rule),
    )
    _evaluate_rows(layout, np.require(inputs, np.float64, ["C", "W"]), evaluation)
    return evaluation


@inlined
def _fire(layout: Layout, work: Evaluation, number: int) -> None:
    rule, links, strengths = layout.rules[number], layout.links, work.conclusion_strengths
    strength = work.set_degrees[links[rule["first_link"]]]
    for link in range(rule["first_link"] + 1, rule["then_link"]):
        strength = norm(rule["connective"], strength, work.set_degrees[links[link]])
    strength *= rule["weight"]
    work.rule_strengths[number] = strength
    for link in range(rule["then_link"], rule["end_link"]):
        given = strength if link < rule["else_link"] else 1 - strength
        strengths[links[link]] = max(strengths[links[link]], given)


@inlined
def _run_base(layout: Layout, work: Evaluation, number: int) -> None:
    base = layout.bases[number]
    for word in range(base["first_word"], base["end_word"]):
        work.candidates[word] = layout.every_rule[word]
    for i in range(base["first_set"], base["end_set"]):
        value = work.values[layout.sets[i]["variable"]]
        work.set_degrees[i] = degree(layout.sets, layout.numbers, i, value)
        if work.set_degrees[i] == 0:
            for word in range(base["first_word"], base["end_word"]):
                work.candidates[word] &= ~layout.vetoes[i, word]
    for word in range(base["first_word"], base["end_word"]):
        bits = work.candidates[word]
        first = base["first_rule"] + RULES_IN_A_WORD * (word - base["first_word"])
        while bits:
            _fire(layout, work, first + trailing_zeros(bits))
            bits &= bits - 1


@compiled
def _evaluate_rows(layout: Layout, inputs: Array, work: Evaluation) -> None:
    variables, width = layout.variables, inputs.shape[1]
    for row in range(len(inputs)):
        for i in range(width):
            work.values[i] = min(max(inputs[row, i], variables[i]["low"]), variables[i]["high"])
        for i in range(len(work.conclusion_strengths)):
            work.conclusion_strengths[i] = 0
        for base in range(len(layout.bases)):
            _run_base(layout, work, base)
            for i in range(width, len(variables)):  # A later base may read an earlier one's output.
                value = defuzzify(layout, work.conclusion_strengths, i)
                if math.isnan(value):
                    value = variables[i]["default"]
                    work.unfired[i - width] += base == len(layout.bases) - 1
                work.values[i] = work.outputs[row, i - width] = value
