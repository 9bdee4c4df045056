"""The edits between two fuzzy systems, and which of them are at work for given inputs."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache

import numpy as np

from kosumi.app.tools.authoring.changes import Causes, Edit
from kosumi.app.tools.authoring.fuzzy_parts import (
    DEFAULT,
    RULE,
    RULE_BASE,
    SET,
    SYSTEM,
    VARIABLE,
    Part,
    parts,
    rule_text,
)
from kosumi.kernel import FuzzySystem
from kosumi.kernel.fuzzy.model import Clause
from kosumi.kernel.fuzzy.working import Firing, firings, memberships
from kosumi.learner.fuzzy.knobs import rebuilt

_Set = tuple[str, str]  # A variable and a term.


class FuzzyEdits:
    """Rules are matched by what they say, and then by name. All else is matched by name."""

    def __init__(self, old: FuzzySystem, new: FuzzySystem) -> None:
        self._systems, self._swapped = (old, new), cache(self._swap)
        self._named: dict[tuple[str, str], Edit] = {}
        self._of_rules: dict[str, Edit] = {}
        self._texts = [
            [rule_text(r, n) for n, base in enumerate(s.model.rule_bases, 1) for r in base.rules]
            for s in self._systems
        ]
        edits = []
        for before, after in _unlike([*parts(old.model)], [*parts(new.model)]):
            part = after or before
            assert part
            texts = [one.text if one else "" for one in (before, after)]
            edits.append(edit := Edit(part.place, part.kind, part.name, *texts))
            if part.kind == RULE:
                self._of_rules |= dict.fromkeys(texts, edit)
            else:
                self._named[part.kind, part.name] = edit
        self.all: Causes = frozenset(edits)

    def of_variable(self, variable: str, term: str | None = None) -> Causes:
        """Those that bear on the memberships of one term, or of any."""
        keys = [(VARIABLE, variable)]
        for system in self._systems:
            for v in (v for v in system.model.variables if v.name == variable):
                asked = [Clause(v, t) for t in v.terms if term in (None, t.name)]
                keys += [(SET, f"{v.name}.{t}") for c in asked for _, t in _sets_behind(c)]
        return frozenset(self._named[key] for key in keys if key in self._named)

    def at(self, inputs: Mapping[str, float], outputs: Collection[str]) -> Causes:
        """Those that make these outputs differ: an edit in rules that do not act cannot."""
        if len(self.all) < 2 or not all({*s.inputs} <= inputs.keys() for s in self._systems):
            return self.all
        old, new = (
            _Working(system, texts, inputs, outputs)
            for system, texts in zip(self._systems, self._texts, strict=True)
        )
        keys = [key for key in self._named if key[0] in (RULE_BASE, SYSTEM)]
        keys += [(VARIABLE, name) for name in old.outputs | new.outputs]
        keys += [(DEFAULT, name) for name in old.defaulted | new.defaulted]
        found = set()
        for own, other in ((old, new), (new, old)):
            for concluded, (strength, deciding) in own.conclusions.items():
                keys.append((SET, ".".join(concluded)))
                if strength != other.conclusions.get(concluded, (None,))[0]:
                    for text, firing in deciding:
                        found |= {self._of_rules[text]} if text in self._of_rules else set()
                        conditions = _deciding_conditions(firing, other.fired.get(text))
                        keys += self._moved(conditions, own, other)
        found |= {self._named[key] for key in keys if key in self._named}
        if len(found) > 1:
            found = {e for e in found if self._matters(e, (old, new), inputs, outputs)} or found
        return frozenset(found) or self.all

    def _matters(
        self,
        edit: Edit,
        workings: Sequence["_Working"],
        inputs: Mapping[str, float],
        outputs: Collection[str],
    ) -> bool:
        """False for a moved set whose move alone changes nothing here, in either system."""
        for swapped, working in zip(self._swapped(edit), workings, strict=False):
            row = np.array([[inputs[name] for name in swapped.inputs]])
            values = zip(swapped.outputs, swapped.evaluate(row).outputs[0], strict=True)
            if not all(np.isclose(x, working.values[n], 1e-12) for n, x in values if n in outputs):
                return True
        return not self._swapped(edit)

    def _swap(self, edit: Edit) -> list[FuzzySystem]:
        """Each system with the other's numbers for one set, if they are all that was edited."""
        models = [system.model for system in self._systems]
        sets = [{f"{v.name}.{t.name}": t for v in m.variables for t in v.terms} for m in models]
        terms = [some[edit.name] for some in sets if edit.kind == SET and edit.name in some]
        forms = {(t.shape, t.complement, t.interpolation, t.spline_degree, t.height) for t in terms}
        is_moved = (
            len(terms) == 2 and len(forms) == 1 and terms[0].parameters != terms[1].parameters
        )
        if not is_moved or self._systems[0].inputs != self._systems[1].inputs:
            return []
        swapped = []
        for model, own, other in zip(models, terms, reversed(terms), strict=True):
            weights = [rule.weight for rule in model.rules]
            conclusions = [rule.then + rule.otherwise for rule in model.rules]
            swapped.append(rebuilt(model, {own: other.parameters}, weights, conclusions))
        return [*map(FuzzySystem, swapped)]

    def _moved(
        self, conditions: Sequence[Clause], own: "_Working", other: "_Working"
    ) -> Iterator[tuple[str, str]]:
        for name, term in (one for c in conditions for one in _sets_behind(c)):
            if own.values.get(name) != other.values.get(name):
                yield VARIABLE, name
            key = SET, f"{name}.{term}"
            if key in self._named and own.degree(name, term) != other.degree(name, term):
                yield key


class _Working:
    """One system on one row. Each concluded set has its strength and the rules that decide it."""

    def __init__(
        self,
        system: FuzzySystem,
        texts: list[str],
        inputs: Mapping[str, float],
        outputs: Collection[str],
    ) -> None:
        self._system, model = system, system.model
        working = system.evaluate(np.array([[inputs[name] for name in system.inputs]]))
        self.values = dict(zip(system.inputs + system.outputs, working.values, strict=True))
        fired = [(texts[f.number], f) for f in firings(model, system.flattened, working)]
        self.fired = dict(fired)
        self.outputs = set(outputs)
        if len(model.rule_bases) > 1:  # A later base may read an earlier one's output.
            read = {clause.variable.name for rule in model.rules for clause in rule.conditions}
            self.outputs |= read.intersection(system.outputs)
        unfired = zip(system.outputs, working.unfired[0], strict=True)
        self.defaulted = {name for name, is_unfired in unfired if is_unfired} & self.outputs
        giving: dict[Clause, list[tuple[float, str, Firing]]] = {}
        for text, firing in fired:
            rule, strength = firing.rule, firing.strength
            for clauses, degree in ((rule.then, strength), (rule.otherwise, 1 - strength)):
                for c in (c for c in clauses if degree > 0 and c.variable.name in self.outputs):
                    giving.setdefault(Clause(c.variable, c.term), []).append((degree, text, firing))
        self.conclusions: dict[_Set, tuple[object, list[tuple[str, Firing]]]] = {}
        for clause, some in giving.items():
            effect = sorted(degree for degree, _, _ in some)
            if clause.variable.heeds_only_strongest:
                effect = effect[-1:]
            deciding = [(text, firing) for degree, text, firing in some if degree >= effect[0]]
            self.conclusions[clause.variable.name, clause.term.name] = effect, deciding

    def degree(self, name: str, term: str) -> float | None:
        for variable in self._system.model.variables:
            terms = [t.name for t in variable.terms]
            if variable.name == name and name in self.values and term in terms:
                degrees = memberships(
                    self._system.flattened, variable, np.array([self.values[name]])
                )
                return float(degrees[0, terms.index(term)])
        return None


def _deciding_conditions(firing: Firing, twin: Firing | None) -> Sequence[Clause]:
    """Those that may be why a rule's strength differs from its twin's in the other system."""
    rule = firing.rule
    if twin and twin.strength == firing.strength:
        return ()
    if rule.norm not in ("MIN", "MAX") or not twin:
        return rule.conditions
    # The condition that sets the more extreme strength must have moved, and no other need have.
    extreme = (min if rule.norm == "MIN" else max)(*firing.degrees, *twin.degrees)
    both = zip(rule.conditions, firing.degrees, twin.degrees, strict=True)
    return [condition for condition, *degrees in both if extreme in degrees]


def _sets_behind(clause: Clause) -> Iterator[_Set]:
    return ((c.variable.name, c.term.name) for c in clause.within() if isinstance(c, Clause))


def _unlike(old: list[Part], new: list[Part]) -> Iterator[tuple[Part | None, Part | None]]:
    before, after = _not_in(old, new), _not_in(new, old)
    waiting: dict[tuple[str, str], list[Part]] = {}
    for part in after:
        waiting.setdefault((part.kind, part.name), []).append(part)
    for part in before:
        namesakes = waiting.get((part.kind, part.name))
        yield part, namesakes.pop(0) if namesakes else None
    yield from ((None, part) for some in waiting.values() for part in some)


def _not_in(some: list[Part], others: list[Part]) -> list[Part]:
    def meaning(part: Part) -> tuple[str, str, str]:
        return part.kind, "" if part.kind == RULE else part.name, part.text

    unmatched, left = Counter(map(meaning, others)), []
    for part in some:
        unmatched[meaning(part)] -= 1
        if unmatched[meaning(part)] < 0:
            left.append(part)
    return left
