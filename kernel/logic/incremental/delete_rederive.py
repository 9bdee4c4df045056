"""The rules that carry a change through a stratum, by deleting and deriving again.

First every key that may have lost its support is found, on the rows as they were. Those keys are
removed. Then whatever of them still follows is restored, and whatever newly follows is added.
Both steps are ordinary rules over helper relations, so the same executor runs them.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from kosumi.kernel.logic.check.rules import (
    SAME,
    Aggregate,
    Atom,
    Condition,
    Relation,
    Rule,
    Test,
    atoms,
    joined,
    mentioned,
    with_aliases,
)
from kosumi.kernel.logic.check.strata import Stratum
from kosumi.kernel.logic.syntax.tree import NUMBER, WILDCARD, Constant, Term, Variable


@dataclass(frozen=True)
class Helpers:
    """`given` lasts; the others hold one change. `doubted` has keys, the rest whole rows."""

    given: Relation
    newly_given: Relation
    doubted: Relation
    added: Relation
    removed: Relation

    @classmethod
    def of(cls, relation: Relation) -> "Helpers":
        row, key = range(len(relation.types)), range(relation.key_width)
        parts = {"given": row, "newly given": row, "doubted": key, "added": row, "removed": row}
        return cls(*(relation.helper(purpose, columns) for purpose, columns in parts.items()))


@dataclass(frozen=True)
class Upkeep:
    """With no `doubt`, every key is doubted. `opposed` are read by a negation or an aggregate."""

    written: Stratum
    doubt: Stratum | None
    derive: Stratum
    opposed: frozenset[Relation]


def upkeep(stratum: Stratum, helpers: Mapping[Relation, Helpers], wholesale: bool) -> Upkeep:
    """`wholesale` is for a stratum that reads a lazy relation, whose changes are not known."""
    writer, own = _Writer(stratum, helpers), stratum.relations
    entries = [rule for relation in own for rule in writer.from_given(relation)]
    opposed = frozenset(
        atom.relation
        for rule in stratum.rules
        for atom in atoms(rule.body)
        if atom not in joined(rule.body)
    )
    recursive = tuple(rule for rule in stratum.rules if stratum.recursive_atoms(rule))
    reads = (*stratum.reads, *own)
    if wholesale:
        return Upkeep(stratum, None, Stratum(own, stratum.rules, reads, tuple(entries)), opposed)
    for rule in stratum.rules:
        entries += [writer.restoring(rule), *writer.triggered(rule, gains=True)]
    doubt = Stratum(
        tuple(helpers[relation].doubted for relation in own),
        tuple(writer.doubting(one) for rule in recursive for one in writer.spreading(rule)),
        reads,
        tuple(
            writer.doubting(one) for rule in stratum.rules for one in writer.triggered(rule, False)
        ),
    )
    return Upkeep(stratum, doubt, Stratum(own, recursive, reads, tuple(entries)), opposed)


class _Writer:
    def __init__(self, stratum: Stratum, helpers: Mapping[Relation, Helpers]) -> None:
        self._stratum, self._helpers = stratum, helpers

    def from_given(self, relation: Relation) -> Iterator[Rule]:
        helpers, place = self._helpers[relation], relation.place
        row = tuple(Variable(f"${column}", place) for column in range(len(relation.types)))
        types = {term.name: type_ for term, type_ in zip(row, relation.types, strict=True)}
        new = Atom(helpers.newly_given, row, place)
        yield Rule(relation, row, (new,), place, types=types, lead=new)
        doubted = Atom(helpers.doubted, row[: relation.key_width], place)
        body = (doubted, Atom(helpers.given, row, place))
        yield Rule(relation, row, body, place, types=types, lead=doubted)

    def restoring(self, rule: Rule) -> Rule:
        key = rule.head[: rule.relation.key_width]
        return _led_by(rule, self._helpers[rule.relation].doubted, key, _looked_up(rule))

    def triggered(self, rule: Rule, gains: bool) -> Iterator[Rule]:
        """The rule, for just the matches that a change in a lower stratum can make or break."""
        for c in rule.body:
            for atom in atoms([c]):
                if atom.relation.compute or atom.relation in self._stratum.relations:
                    continue
                helpers = self._helpers[atom.relation]
                if isinstance(c, Aggregate):
                    for change in (helpers.added, helpers.removed):
                        yield _led_by(rule, change, atom.arguments, _looked_up(rule) & c.inputs)
                    continue
                change = helpers.added if gains != atom.negated else helpers.removed
                if atom.negated:
                    yield _led_by(rule, change, atom.arguments, _looked_up(rule))
                else:
                    lead = replace(atom, relation=change)
                    body = tuple(lead if other is atom else other for other in rule.body)
                    yield replace(rule, body=body, lead=lead)

    def spreading(self, rule: Rule) -> Iterator[Rule]:
        """The rule, for just the matches that rest on a doubted key of its own stratum."""
        for atom in self._stratum.recursive_atoms(rule):
            key = atom.arguments[: atom.relation.key_width]
            doubted = Atom(self._helpers[atom.relation].doubted, key, atom.place)
            yield replace(rule, body=(doubted, *rule.body))

    def doubting(self, rule: Rule) -> Rule:
        doubted, key = self._helpers[rule.relation].doubted, rule.head[: rule.relation.key_width]
        premises = self._stratum.recursive_atoms(rule)
        if not premises or any(relation.graded for relation in self._stratum.relations):
            return replace(rule, relation=doubted, head=key)
        # Each row follows from rows of earlier rounds, so only a match of that kind can be the one
        # that it rests on. This keeps the doubt from spreading through all of a dense closure.
        place = rule.place
        row = tuple(Variable(f"$head{column}", place) for column in range(len(key)))
        rounds = {atom: Variable(f"$round{i}", place) for i, atom in enumerate(premises)}
        own_round = Variable("$round", place)
        body: list[Condition] = [
            *(replace(c, round=rounds[c]) if c in premises else c for c in rule.body),
            *(Test(SAME, name, term, place) for name, term in zip(row, key, strict=True)),
            Atom(rule.relation, row, place, round=own_round),
            *(Test("<", earlier, own_round, place) for earlier in rounds.values()),
        ]
        types = {name.name: type_ for name, type_ in zip(row, doubted.types, strict=True)}
        types |= {name.name: NUMBER for name in (own_round, *rounds.values())}
        return replace(rule, relation=doubted, head=row, body=tuple(body), types=rule.types | types)


def _looked_up(rule: Rule) -> set[str]:
    """The variables whose value, if known, spares a search."""
    return with_aliases(set().union(*map(mentioned, joined(rule.body))), rule.body)


def _led_by(rule: Rule, relation: Relation, terms: Sequence[Term], variables: set[str]) -> Rule:
    """The rule behind an atom that has those of the terms that are constants or these variables."""
    arguments = tuple(
        term
        if isinstance(term, Constant) or (isinstance(term, Variable) and term.name in variables)
        else Variable(WILDCARD, term.place)
        for term in terms
    )
    lead = Atom(relation, arguments, rule.place)
    return replace(rule, body=(lead, *rule.body), lead=lead)
