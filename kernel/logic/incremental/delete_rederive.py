"""The rules that carry a change through a stratum, by delete and rederive (DRed).

First every key that may have lost its support is found, on the rows as they were, and deleted.
Then whichever of them still follow are derived again, along with whatever newly follows. Both
steps are ordinary rules over helper relations, so the same executor runs them.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Relation, Rule, Test
from kosumi.kernel.logic.check.strata import Stratum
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
    """The two steps for the stratum `written`. With no `delete`, every key is deleted.

    `opposed` are read by a negation or an aggregate, so a row added to them may take one away.
    """

    written: Stratum
    delete: Stratum | None
    rederive: Stratum
    opposed: frozenset[Relation]


def delete_rederive(
    stratum: Stratum, helpers: Mapping[Relation, Helpers], wholesale: bool
) -> DeleteRederive:
    """`wholesale` is for a stratum that reads a lazy relation, whose changes are not known."""
    writer, own = _Writer(stratum, helpers), stratum.relations
    entries = [rule for relation in own for rule in writer.from_given(relation)]
    conditions = [c for rule in stratum.rules for c in rule.body if not rules.joined([c])]
    opposed = frozenset(atom.relation for atom in rules.atoms(conditions))
    recursive = tuple(rule for rule in stratum.rules if stratum.recursive_atoms(rule))
    reads = (*stratum.reads, *own)
    if wholesale:
        rederive = Stratum(own, stratum.rules, reads, tuple(entries))
        return DeleteRederive(stratum, None, rederive, opposed)
    for rule in stratum.rules:
        entries += [writer.rederiving(rule), *writer.triggered(rule, gains=True)]
    deleted = tuple(helpers[relation].deleted for relation in own)
    spreading = (writer.deleting(one) for rule in recursive for one in writer.spreading(rule))
    losses = (writer.deleting(one) for r in stratum.rules for one in writer.triggered(r, False))
    delete = Stratum(deleted, tuple(spreading), reads, tuple(losses))
    return DeleteRederive(stratum, delete, Stratum(own, recursive, reads, tuple(entries)), opposed)


class _Writer:
    def __init__(self, stratum: Stratum, helpers: Mapping[Relation, Helpers]) -> None:
        self._stratum, self._helpers = stratum, helpers

    def from_given(self, relation: Relation) -> Iterator[Rule]:
        helpers, place = self._helpers[relation], relation.place
        row = tuple(Variable(f"${column}", place) for column in range(len(relation.types)))
        types = {term.name: type_ for term, type_ in zip(row, relation.types, strict=True)}
        new = Atom(helpers.newly_given, row, place)
        yield Rule(relation, row, (new,), place, types=types, lead=new)
        deleted = Atom(helpers.deleted, row[: relation.key_width], place)
        body = (deleted, Atom(helpers.given, row, place))
        yield Rule(relation, row, body, place, types=types, lead=deleted)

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
        if not premises or any(relation.graded for relation in self._stratum.relations):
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
