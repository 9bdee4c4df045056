"""A model flattened into the arrays that `inference.py` runs on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kosumi.kernel.fuzzy.model import Clause, FuzzyRule, Model, Variable
from kosumi.kernel.fuzzy.names import DEFUZZIFIERS, NORMS, T_NORMS
from kosumi.kernel.fuzzy.sets import corners, degrees, flatten_sets, subdivided
from kosumi.kernel.jit import Array

RULES_IN_A_WORD = 62
_PIECES_WITHOUT_A_FORMULA = 2000


def _record(whole: str, real: str = "") -> np.dtype[np.void]:
    integers = [(name, "i8") for name in whole.split()]
    return np.dtype(integers + [(name, "f8") for name in real.split()])


# Each pair of `first_…` and `end_…` is a range in the array that it names.
VARIABLE = _record(
    "accumulation defuzzifier first_conclusion end_conclusion first_piece end_piece",
    "low high default",
)
BASE = _record("first_set end_set first_word end_word first_rule")
RULE = _record("connective first_link then_link else_link end_link", "weight")
# A conclusion is an output set with the rules that feed it. Under MAX all rules for one set share
# a conclusion, since only the strongest matters. `position` is a singleton's, and otherwise NaN.
CONCLUSION = _record("activation", "position")
# An output's domain is cut into pieces, on each of which its sets are straight lines.
PIECE = _record("first_line end_line", "left right")
LINE = _record("conclusion", "left right")


class Layout(NamedTuple):
    """Variables are the inputs and then the outputs.

    A rule's links are its conditions' sets, then its conclusions. vetoes[set] has a bit for each
    rule that cannot fire while the set's degree is zero; `every_rule` has all rules' bits.
    """

    variables: Array
    sets: Array
    numbers: Array
    bases: Array
    rules: Array
    links: Array
    vetoes: Array
    every_rule: Array
    conclusions: Array
    pieces: Array
    lines: Array


# The clause, its activation, and the rule if it cannot share the conclusion.
_Conclusion = tuple[Clause, str, FuzzyRule | None, bool]


def _conclusion(clause: Clause, activation: str, rule: FuzzyRule, is_else: bool) -> _Conclusion:
    shares = clause.variable.accumulation == "MAX"
    return clause, activation, None if shares else rule, is_else and not shares


def flatten(model: Model) -> Layout:
    variables = [*model.inputs, *model.outputs]
    unordered = dict.fromkeys(
        _conclusion(clause, base.activation, rule, is_else)
        for base in model.rule_bases
        for rule in base.rules
        for is_else, clauses in ((False, rule.then), (True, rule.otherwise))
        for clause in clauses
    )
    conclusions = sorted(unordered, key=lambda key: variables.index(key[0].variable))
    numbered = {key: number for number, key in enumerate(conclusions)}

    clauses: list[Clause] = []
    bases: list[tuple[int, ...]] = []
    rules: list[tuple[float, ...]] = []
    every_rule: list[int] = []
    links: list[int] = []
    vetoes: list[tuple[int, int, int]] = []
    for base in model.rule_bases:
        used = dict.fromkeys(clause for rule in base.rules for clause in rule.conditions)
        sets = {clause: number for number, clause in enumerate(used, len(clauses))}
        first_word, first_rule = len(every_rule), len(rules)
        for number, rule in enumerate(base.rules):
            bit = 1 << number % RULES_IN_A_WORD
            if bit == 1:
                every_rule.append(0)
            every_rule[-1] |= bit
            if rule.connective in T_NORMS and not rule.otherwise:
                vetoes += [(sets[clause], len(every_rule) - 1, bit) for clause in rule.conditions]
            bounds = [len(links)]
            links += [sets[clause] for clause in rule.conditions]
            for is_else, some in ((False, rule.then), (True, rule.otherwise)):
                bounds.append(len(links))
                links += [numbered[_conclusion(c, base.activation, rule, is_else)] for c in some]
            rules.append((NORMS.index(rule.connective), *bounds, len(links), rule.weight))
        bases.append(
            (len(clauses), len(clauses) + len(used), first_word, len(every_rule), first_rule)
        )
        clauses += used
    veto_words = np.zeros((len(clauses), len(every_rule)), np.int64)
    for set_number, word, bit in vetoes:
        veto_words[set_number, word] |= bit

    outputs = _Outputs(conclusions)
    return Layout(
        np.array([outputs.add(variable) for variable in variables], VARIABLE),
        *flatten_sets(clauses, variables),
        np.array(bases, BASE),
        np.array(rules, RULE),
        np.array(links, np.int64),
        veto_words,
        np.array(every_rule, np.int64),
        np.array([(NORMS.index(key[1]), _position(key[0])) for key in conclusions], CONCLUSION),
        np.array(outputs.pieces, PIECE),
        np.array(outputs.lines, LINE),
    )


def _position(clause: Clause) -> float:
    term = clause.term
    is_point = term.shape in ("singleton", "triangular", "trapezoid", "rectangular")
    return term.parameters[0] if is_point and len(set(term.parameters)) == 1 else np.nan


class _Outputs:
    def __init__(self, conclusions: Sequence[_Conclusion]) -> None:
        self._conclusions = conclusions
        self.pieces: list[tuple[int, int, float, float]] = []
        self.lines: list[tuple[int, float, float]] = []

    def add(self, variable: Variable) -> tuple[int | float, ...]:
        own = [i for i, key in enumerate(self._conclusions) if key[0].variable is variable]
        first_piece = len(self.pieces)
        if own:
            self._add_pieces(variable, own)
        return (
            *(NORMS.index(variable.accumulation), DEFUZZIFIERS.index(variable.defuzzifier)),
            *((own[0], own[-1] + 1) if own else (0, 0)),
            *(first_piece, len(self.pieces), variable.low, variable.high, variable.default),
        )

    def _add_pieces(self, variable: Variable, own: list[int]) -> None:
        clauses = [self._conclusions[i][0] for i in own]
        xs = np.unique(np.concatenate([corners(clause) for clause in set(clauses)]))
        activations = {self._conclusions[i][1] for i in own}
        if variable.accumulation != "MAX" or not activations <= {"MIN", "PROD"}:
            xs = subdivided(xs, -(-_PIECES_WITHOUT_A_FORMULA // len(xs)))
        # Values just inside each piece give a vertical edge its right side.
        sets = flatten_sets(clauses, [variable])
        lefts = degrees(sets, np.nextafter(xs[:-1], np.inf)).round(13)
        rights = degrees(sets, np.nextafter(xs[1:], -np.inf)).round(13)
        for x0, x1, left, right in zip(xs[:-1], xs[1:], lefts, rights, strict=True):
            first_line = len(self.lines)
            self.lines += [(own[i], left[i], right[i]) for i in np.flatnonzero(left + right)]
            if len(self.lines) > first_line:
                self.pieces.append((first_line, len(self.lines), x0, x1))
