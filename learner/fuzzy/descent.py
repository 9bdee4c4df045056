"""Fitting the numbers of a rule base by gradient descent (Adam), in machine code.

A rule's strength is its weight times its terms' degrees, and each term is a bell or half of one, so
the logarithm of a strength is a sum of squares. Rules share out each row by their strengths.
"""

import math

from kosumi.base.native import Floats, Words, native

# A term is every value, the falling or rising half of a bell, a bell, or one label.
ANY, FALLING, RISING, BELL, LABEL = range(5)
# A knob's fields. Knobs come in the order: centres, log sharpnesses, log weights, outputs.
VALUE, USUAL, PULL, LEAST, MOST, SLOPE, MEAN, SQUARE, FIELDS = range(9)
LEAST_GAP = 0.05  # Between the centres of an input's terms.
_BATCH = 256


def _add_slopes(
    row: Floats,
    wanted: float,
    knobs: Floats,
    terms: Words,
    term_count: int,
    rules: Words,
    rule_count: int,
    precision: float,
    margin: float,
    work: Floats,
) -> None:
    """Adds the slopes of one row's loss. With no `precision`, `wanted` is a class."""
    sharpness, distance, pulled = work, work[term_count:], work[2 * term_count :]
    shares, weights = work[3 * term_count :], knobs[2 * term_count * FIELDS :]
    outputs = weights[rule_count * FIELDS :]
    for t in range(term_count):
        shape, d = terms[2 * t + 1], row[terms[2 * t]] - knobs[t * FIELDS + VALUE]
        d = max(d, 0.0) if shape == FALLING else min(d, 0.0) if shape == RISING else d
        distance[t], pulled[t] = (min(abs(d), 1.0) if shape == LABEL else d) * sharpness[t], 0.0
    top, at = -math.inf, 0
    for r in range(rule_count):
        strength = weights[r * FIELDS + VALUE]
        if precision == 0 and float(rules[at]) == wanted:
            strength -= margin
        for i in range(at + 2, at + 2 + rules[at + 1]):
            strength -= distance[rules[i]] * distance[rules[i]] / 2
        shares[r], top, at = strength, max(top, strength), at + 2 + rules[at + 1]
    total, given, at = 0.0, 0.0, 0
    for r in range(rule_count):
        shares[r] = math.exp(max(shares[r] - top, -60.0))
        is_right = 1.0 if float(rules[at]) == wanted else 0.0
        given += shares[r] * (outputs[rules[at] * FIELDS + VALUE] if precision > 0 else is_right)
        total, at = total + shares[r], at + 2 + rules[at + 1]
    miss, at = (given / total - wanted) * precision, 0
    for r in range(rule_count):
        slope = share = shares[r] / total
        if precision > 0:
            outputs[rules[at] * FIELDS + SLOPE] += miss * share
            slope = miss * share * (outputs[rules[at] * FIELDS + VALUE] - given / total)
        elif float(rules[at]) == wanted:
            slope = share - shares[r] / given
        weights[r * FIELDS + SLOPE] += slope
        for i in range(at + 2, at + 2 + rules[at + 1]):
            pulled[rules[i]] += slope
        at += 2 + rules[at + 1]
    for t in range(term_count):
        knobs[t * FIELDS + SLOPE] += pulled[t] * distance[t] * sharpness[t]
        knobs[(term_count + t) * FIELDS + SLOPE] -= pulled[t] * distance[t] * distance[t]


@native
def descend(
    table: Floats,
    wanted: Floats,
    rows: int,
    width: int,
    knobs: Floats,
    knob_count: int,
    terms: Words,
    term_count: int,
    rules: Words,
    rule_count: int,
    precision: float,
    margin: float,
    steps: int,
    rate: float,
    reach: float,
    work: Floats,
) -> None:
    """`terms` has each one's input and shape, in order. `rules` has each one's conclusion, its
    number of conditions and their terms. Each knob is pulled toward its usual value, but
    ever less once the square of its distance is past `reach`."""
    batch = min(rows, _BATCH)
    for step in range(1, steps + 1):
        for t in range(term_count):
            work[t] = math.exp(knobs[(term_count + t) * FIELDS + VALUE])
        for i in range(step * batch, (step + 1) * batch):
            row, goal = table[i % rows * width :], wanted[i % rows]
            _add_slopes(
                row, goal, knobs, terms, term_count, rules, rule_count, precision, margin, work
            )
        size = rate * min(step / 4, 1.0, 2 - 2 * step / (steps + 1))
        size *= math.sqrt(1 - math.pow(0.99, float(step))) / (1 - math.pow(0.8, float(step)))
        for k in range(knob_count):
            knob = knobs[k * FIELDS :]
            away = knob[VALUE] - knob[USUAL]
            slope = knob[SLOPE] * rows / batch + knob[PULL] * away / (1 + away * away / reach)
            knob[MEAN], knob[SLOPE] = 0.8 * knob[MEAN] + 0.2 * slope, 0.0
            knob[SQUARE] = 0.99 * knob[SQUARE] + 0.01 * slope * slope
            value = knob[VALUE] - size * knob[MEAN] / (math.sqrt(knob[SQUARE]) + 1e-3)
            if 0 < k < term_count and terms[2 * k] == terms[2 * k - 2]:
                value = max(value, knobs[(k - 1) * FIELDS + VALUE] + LEAST_GAP)
            knob[VALUE] = min(max(value, knob[LEAST]), knob[MOST])
