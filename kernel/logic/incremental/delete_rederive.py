"""The rules that carry a change through a stratum, by delete and rederive (DRed).

First every key that may have lost its support is found, on the rows as they were, and deleted.
Then whichever of them still follow are derived again, along with whatever newly follows. Both
steps are ordinary rules over helper relations, so the same executor runs them.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Relation, Rule, Test
from kosumi.kernel.logic.check.strata import Stratum, is_eqrel
from kosumi.kernel.logic.syntax.tree import NUMBER, WILDCARD, Term, Variable, is_known


@dataclass(frozen=True)
class Helpers:
    """The relations that track one relation. `given` lasts; the others hold one change.

    `deleted` has the keys to delete and rederive. `added` and `removed` are the net change.
    """

    given: Relation
    newly_given: Relation
    deleted: Relation
    added: Relation
    removed: Relation

    @classmethod
    def of(cls, relation: Relation) -> "Helpers":
        row, key = range(len(relation.types)), range(relation.key_width)
        parts = {"given": row, "newly given": row, "deleted": key, "added": row, "removed": row}
        return cls(*(relation.helper(purpose, columns) for purpose, columns in parts.items()))


@dataclass(frozen=True)
class DeleteRederive:
    """The two steps for the stratum `written`.

    With no `delete`, a change that may take a row away has the stratum run `anew`; with no
    `rederive`, any change does. `opposed` are read by a negation or an aggregate, so a row added
    to them may take one away. A change in one that is `sweeping` would touch every match anyway.
    """

    written: Stratum
    delete: Stratum | None
    rederive: Stratum | None
    anew: Stratum
    opposed: frozenset[Relation]
    sweeping: frozenset[Relation] = frozenset()


def delete_rederive(
    stratum: Stratum, helpers: Mapping[Relation, Helpers], is_lazy: bool
) -> DeleteRederive:
    """The changes of a stratum that `is_lazy`, or reads one that is, are not known."""
    writer, own, passes = _Writer(stratum, helpers), stratum.relations, stratum.passes
    conditions = [c for rule in passes for c in rule.body if not rules.joined([c])]
    opposed = frozenset(atom.relation for atom in rules.atoms(conditions))
    reads = (*stratum.reads, *own)
    given = tuple(writer.from_given(r, helpers[r].given) for r in own)
    anew = replace(stratum, reads=reads, entries=given, lazy=False)
    only_grows = all(is_eqrel(admission.rule.relation) for admission in stratum.admissions)
    is_limited = any(relation.size_limit is not None for relation in own)
    if is_lazy or not only_grows or is_limited or stratum.counts_iterations:
        return DeleteRederive(stratum, None, None, anew, opposed)
    entries = [writer.from_given(r, helpers[r].newly_given) for r in own]
    entries += [writer.still_given(relation) for relation in own]
    for rule in passes:
        entries += [writer.rederiving(rule), *writer.triggered(rule, gains=True)]
    recursive = tuple(rule for rule in passes if stratum.recursive_atoms(rule))
    rederive = replace(anew, rules=recursive, entries=tuple(entries))
    if stratum.admissions:
        return DeleteRederive(stratum, None, rederive, anew, opposed)
    deleted = tuple(helpers[relation].deleted for relation in own)
    spreading = (writer.deleting(one) for rule in recursive for one in writer.spreading(rule))
    losses = (writer.deleting(one) for rule in passes for one in writer.triggered(rule, False))
    delete = Stratum(deleted, tuple(spreading), reads, tuple(losses))
    if recursive or not passes:
        return DeleteRederive(stratum, delete, rederive, anew, opposed)
    sweeping = frozenset.intersection(*map(_sweeping, passes))
    return DeleteRederive(stratum, delete, rederive, anew, opposed, sweeping)


def _sweeping(rule: Rule) -> frozenset[Relation]:
    """Those whose rows do not say which groups of an aggregate they are in, as in a rank."""
    usable, aggregates = rules.looked_up(rule.body), (c for c in rule.body if type(c) is Aggregate)
    return frozenset(
        atom.relation
        for c in aggregates
        for atom in rules.atoms([c])
        if c.inputs and not any(is_known(term, usable & c.inputs) for term in atom.arguments)
    )


class _Writer:
    def __init__(self, stratum: Stratum, helpers: Mapping[Relation, Helpers]) -> None:
        self._stratum, self._helpers = stratum, helpers

    def from_given(self, relation: Relation, source: Relation) -> Rule:
        place = relation.place
        row = tuple(Variable(f"${column}", place) for column in range(len(relation.types)))
        types = {term.name: type_ for term, type_ in zip(row, relation.types, strict=True)}
        given = Atom(source, row, place)
        return Rule(relation, row, (given,), place, types=types, lead=given)

    def still_given(self, relation: Relation) -> Rule:
        return self.rederiving(self.from_given(relation, self._helpers[relation].given))

    def rederiving(self, rule: Rule) -> Rule:
        key = rule.head[: rule.relation.key_width]
        return _led_by(rule, self._helpers[rule.relation].deleted, key, rules.looked_up(rule.body))

    def triggered(self, rule: Rule, gains: bool) -> Iterator[Rule]:
        """The rule, for just the matches that a change in a lower stratum can make or break."""
        usable = rules.looked_up(rule.body)
        for c in rule.body:
            for atom in rules.atoms([c]):
                if atom.relation.compute or atom.relation in self._stratum.relations:
                    continue
                helpers = self._helpers[atom.relation]
                if isinstance(c, Aggregate):
                    for change in (helpers.added, helpers.removed):
                        yield _led_by(rule, change, atom.arguments, usable & c.inputs)
                    continue
                change = helpers.added if gains != atom.negated else helpers.removed
                if atom.negated:
                    yield _led_by(rule, change, atom.arguments, usable)
                else:
                    lead = replace(atom, relation=change)
                    body = tuple(lead if other is atom else other for other in rule.body)
                    yield replace(rule, body=body, lead=lead)

    def spreading(self, rule: Rule) -> Iterator[Rule]:
        """The rule, for just the matches that rest on a deleted key of its own stratum."""
        for atom in self._stratum.recursive_atoms(rule):
            key = atom.arguments[: atom.relation.key_width]
            deleted = Atom(self._helpers[atom.relation].deleted, key, atom.place)
            yield replace(rule, body=(deleted, *rule.body))

    def deleting(self, rule: Rule) -> Rule:
        deleted, key = self._helpers[rule.relation].deleted, rule.head[: rule.relation.key_width]
        premises = self._stratum.recursive_atoms(rule)
        if not premises or any(r.graded or r.keeps for r in self._stratum.relations):
            return replace(rule, relation=deleted, head=key)
        # Each row follows from rows of earlier rounds, so only a match of that kind can be the one
        # that it rests on. This keeps the deletion from spreading through all of a dense closure.
        place = rule.place
        row = tuple(Variable(f"$head{column}", place) for column in range(len(key)))
        rounds = {atom: Variable(f"$round{i}", place) for i, atom in enumerate(premises)}
        own_round = Variable("$round", place)
        body: list[Condition] = [
            *(replace(c, round=rounds[c]) if c in premises else c for c in rule.body),
            *(Test(rules.SAME, name, term, place) for name, term in zip(row, key, strict=True)),
            Atom(rule.relation, row, place, round=own_round),
            *(Test("<", earlier, own_round, place) for earlier in rounds.values()),
        ]
        types = {name.name: type_ for name, type_ in zip(row, deleted.types, strict=True)}
        types |= {name.name: NUMBER for name in (own_round, *rounds.values())}
        return replace(rule, relation=deleted, head=row, body=tuple(body), types=rule.types | types)


def _led_by(rule: Rule, relation: Relation, terms: Sequence[Term], variables: set[str]) -> Rule:
    """The rule behind an atom that has those of the terms that are constants or these variables."""
    arguments = tuple(t if is_known(t, variables) else Variable(WILDCARD, t.place) for t in terms)
    lead = Atom(relation, arguments, rule.place)
    return replace(rule, body=(lead, *rule.body), lead=lead)
