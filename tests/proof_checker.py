"""Checks proofs of `random_programs` from the rules' text, sharing no code with the kernel."""

import itertools
import operator
import re
from functools import cached_property

COMPARE = {"<": operator.lt, "<=": operator.le, "!=": operator.ne, ">=": operator.ge}
ATOM = r"(!?)(\w+)\((\w+), (\w+)\)"
AGGREGATE = r"N = (\w+) V? : \{ (\w+)\(U, V\), U <= (\w) \}"


def parse(fact):
    name, _, cells = fact.removesuffix(")").partition("(")
    return (name, *map(float, cells.split(", ")))


def _rule(line):
    head, body = line.removesuffix(".").split(" :- ")
    spans = re.finditer(rf"{AGGREGATE}|M = [^,]*|!?\w+\(.*?\)|\w+ \S+ \w+", body)
    return re.fullmatch(ATOM, head).groups()[1:], [span[0] for span in spans]


def _value(term, values):
    return int(term) if term.isdigit() else values.get(term)


def _matches(atom, fact, values):
    terms = zip(atom[1:], fact[1:], strict=True)
    return atom[0] == fact[0] and all(t == "_" or _value(t, values) == v for t, v in terms)


def _positive(body):
    found = (re.fullmatch(ATOM, condition) for condition in body)
    return [atom.groups()[1:] for atom in found if atom and not atom[1]]


class ProofChecker:
    """`model` is all that holds, by another engine. Only negations and aggregates consult it."""

    def __init__(self, text, given, model):
        lines = enumerate(text.split("\n"), 1)
        self._rules = {number: _rule(line) for number, line in lines if ":-" in line}
        self._given, self._model = set(given), model

    def check(self, proof, fact, above=()):
        """Returns the levels of rules in the proof."""
        assert parse(proof.fact) == fact
        assert fact not in above
        if proof.kind == "given":
            assert fact in self._given
            return 0
        (head, body), values = self._rules[proof.line], proof.bindings
        assert _matches(head, fact, values)
        assert self._side_conditions(body, values) == values
        premises = [child for child in proof.children if child.kind in ("rule", "given")]
        assert len(premises) == len(_positive(body))
        for atom, premise in zip(_positive(body), premises, strict=True):
            assert _matches(atom, parse(premise.fact), values)
        kinds = [child.kind for child in proof.children]
        assert kinds.count("absent") == sum(condition[0] == "!" for condition in body)
        for found in filter(None, (re.fullmatch(AGGREGATE, condition) for condition in body)):
            step, wanted = proof.children[kinds.index("aggregate")], self._aggregated(found, values)
            shown = {parse(row.fact) for row in step.children}
            assert shown <= {*wanted}
            assert len(shown) + step.left_out == len(wanted)
            if found[1] == "max":
                assert [fact[2] for fact in shown] == [values["N"]]
            for row in step.children:
                self.check(row, parse(row.fact), (*above, fact))
        return 1 + max(self.check(p, parse(p.fact), (*above, fact)) for p in premises)

    def _aggregated(self, found, values):
        return sorted(f for f in self._model if f[0] == found[2] and f[1] <= values[found[3]])

    def _side_conditions(self, body, values):
        """The values with those that the body computes, or None if a condition fails."""
        values = dict(values)
        for condition in sorted(body, key=lambda condition: condition == "N < 30"):
            if found := re.fullmatch(AGGREGATE, condition):
                targets = [fact[2] for fact in self._aggregated(found, values)]
                if found[1] == "max" and not targets:
                    return None
                values["N"] = {"count": len, "sum": sum, "max": max}[found[1]](targets)
            elif found := re.fullmatch(r"M = \((\w) \* 3 \+ (\w)\) % 7", condition):
                values["M"] = (values[found[1]] * 3 + values[found[2]]) % 7
            elif found := re.fullmatch(ATOM, condition):
                if found[1] and any(_matches(found.groups()[1:], f, values) for f in self._model):
                    return None
            else:
                left, sign, right = condition.split()
                if not COMPARE[sign](_value(left, values), _value(right, values)):
                    return None
        return values

    @cached_property
    def fewest_levels(self):
        """For each fact, by applying all rules at once, again and again."""
        levels = dict.fromkeys(self._given, 0)
        for level in itertools.count(1):
            new = {fact for rule in self._rules.values() for fact in self._apply(*rule, levels)}
            if new <= levels.keys():
                return levels
            levels = dict.fromkeys(new, level) | levels

    def _apply(self, head, body, facts):
        matches = [{}]
        for atom in _positive(body):
            extended = (
                (dict(zip(atom[1:], fact[1:], strict=True)) | values, fact)
                for values in matches
                for fact in facts
                if fact[0] == atom[0]
            )
            kept = (values for values, fact in extended if _matches(atom, fact, values))
            named = {tuple(pair for pair in values.items() if pair[0] in "XYZ") for values in kept}
            matches = [*map(dict, named)]
        for values in filter(None, (self._side_conditions(body, values) for values in matches)):
            yield head[0], values[head[1]], values[head[2]]
