"""Substituting `inline` relations where they are used.

A negated use stays as it is, and asks the relation for just the rows that it tests.
"""

import itertools
from collections.abc import Sequence, Set
from dataclasses import replace
from functools import partial

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.kernel.logic.check.clauses import MAX_ALTERNATIVES, renamed
from kosumi.kernel.logic.check.grounding import check_grounded
from kosumi.kernel.logic.check.rules import SAME, Atom, Relation, Rule, Test, atoms, with_terms
from kosumi.kernel.logic.syntax.tree import Variable, is_wildcard, names


class Inliner:
    def __init__(self, rules: Sequence[Rule], inline: Set[Relation]) -> None:
        self._written: dict[Relation, list[Rule]] = {relation: [] for relation in inline}
        for rule in rules:
            self._written.get(rule.relation, []).append(rule)
        self._expanded: dict[Relation, list[Rule]] = {}
        self._numbers = itertools.count(1)

    def expand(self, rule: Rule, within: tuple[Relation, ...] = ()) -> list[Rule]:
        """One rule for each choice of a rule for each inline atom."""
        uses = [atom for atom in atoms(rule.body) if atom.relation in self._written]
        within, rules = (*within, rule.relation), [rule]
        for atom in uses:
            if atom not in rule.body:
                cause = f"the inline relation '{atom.relation.name}' cannot be in an aggregate"
                hint = "remove 'inline' from its declaration"
                raise error(Code.NOT_STORED, atom.place, cause, hint)
            definitions = self._definitions(atom, within)
            if atom.negated:
                for one in definitions:
                    pairs = zip(atom.arguments, one.head, strict=True)
                    known = [t for a, t in pairs if not is_wildcard(a) and isinstance(t, Variable)]
                    check_grounded(one, names(*known))
                continue
            if len(rules) * len(definitions) > MAX_ALTERNATIVES:
                cause = f"inlining gives this rule more than {MAX_ALTERNATIVES} alternatives"
                hint = f"remove 'inline' from '{atom.relation.name}'"
                raise error(Code.PAST_LIMIT, atom.place, cause, hint)
            rules = [self._substitute(one, atom, body) for one in rules for body in definitions]
        if uses and rule.relation not in self._written:
            for one in rules:
                check_grounded(one)
        return rules

    def _definitions(self, atom: Atom, within: tuple[Relation, ...]) -> list[Rule]:
        relation = atom.relation
        if relation in within:
            cycle = " -> ".join(r.name for r in (*within[within.index(relation) :], relation))
            cause = f"inline relations form a cycle: {cycle}"
            raise error(Code.BAD_CYCLE, atom.place, cause, "store one of them")
        if relation not in self._expanded:
            rules = self._written[relation]
            self._expanded[relation] = [one for rule in rules for one in self.expand(rule, within)]
        return self._expanded[relation]

    def _substitute(self, rule: Rule, atom: Atom, definition: Rule) -> Rule:
        suffix = f"#inline{next(self._numbers)}"
        new_names = {name: name + suffix for name in definition.types if name != "_"}
        ties = [
            Test(SAME, argument, renamed(term, new_names), atom.place)
            for argument, term in zip(atom.arguments, definition.head, strict=True)
            if not is_wildcard(argument)
        ]
        at = rule.body.index(atom)
        inner = [with_terms(c, partial(renamed, new_names=new_names)) for c in definition.body]
        body = (*rule.body[:at], *inner, *ties, *rule.body[at + 1 :])
        types = {new: definition.types[name] for name, new in new_names.items()}
        return replace(rule, body=body, types=rule.types | types)
