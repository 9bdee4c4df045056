"""Magic sets: deriving only the rows of a relation that are asked for.

A *demand* relation holds the keys wanted of one relation on some of its columns. Inside a
stratum, each rule is guarded by a demand, and further rules pass demands on to the atoms of its
recursion. Between strata the executor asks, as it does of a fuzzy system, and goes on once the
lower stratum has answered in full. So negation and aggregates need no care of their own, and a
later question about any fact can still be answered.
"""

from collections.abc import Iterable
from dataclasses import replace

from kosumi.kernel.logic.check.grounding import check_grounded, grounded
from kosumi.kernel.logic.check.rules import Atom, Range, Relation, Rule, looked_up
from kosumi.kernel.logic.check.strata import Stratum
from kosumi.kernel.logic.plan.planner import plan
from kosumi.kernel.logic.plan.statistics import UNKNOWN_SIZE, guessed_fanout, uniform_fanout
from kosumi.kernel.logic.syntax.tree import Variable, is_known, names

_Columns = tuple[int, ...]
# A lazy atom with a known column is to come after the related stored ones, but before a product.
_ROWS_FOR_A_KEY = 500


class Demands:
    """The demand relations of one program, and the rules that satisfy each. Made when needed."""

    def __init__(self, strata: Iterable[Stratum]) -> None:
        self.lazy = {r: stratum for stratum in strata if stratum.lazy for r in stratum.relations}
        self._relations: dict[tuple[Relation | Rule, _Columns], Relation] = {}
        self._meanings: dict[Relation, tuple[Relation, _Columns]] = {}
        self._strata: dict[Relation, Stratum] = {}

    def of(self, relation: Relation, known: _Columns) -> tuple[Relation, _Columns]:
        """The demand through which to ask with these columns known, and those that it takes."""
        columns = tuple(column for column in known if column < relation.key_width)
        demand = self._helper(relation, relation, columns)
        self._meanings[demand] = (relation, columns)
        return demand, columns

    def helpers(self, stratum: Stratum) -> list[Relation]:
        """The relations that say what has been asked of the stratum."""
        owners = {*stratum.relations, *stratum.rules}
        return [helper for (owner, _), helper in list(self._relations.items()) if owner in owners]

    def stratum(self, demand: Relation) -> Stratum:
        """Run with new keys in `demand`, it derives every row that has one of them."""
        if demand not in self._strata:
            self._strata.setdefault(demand, self._guarded_stratum(demand))
        return self._strata[demand]

    def _helper(self, owner: Relation | Rule, relation: Relation, columns: _Columns) -> Relation:
        return self._relations.setdefault((owner, columns), relation.helper("asked for", columns))

    def _guarded_stratum(self, entry: Relation) -> Stratum:
        relation, _ = self._meanings[entry]
        written = self.lazy[relation]
        whole: set[Relation] = set()  # Once all of a relation is wanted, its keys are no help.
        while True:
            rules = self._rules(entry, whole)
            helpers = dict.fromkeys([entry, *(rule.relation for rule in rules)])
            found = {self._meanings[h][0] for h in helpers if h in self._meanings and not h.types}
            if found <= whole:
                relations = tuple(dict.fromkeys([*written.relations, *helpers]))
                return Stratum(relations, tuple(rules), written.reads)
            whole |= found

    def _rules(self, entry: Relation, whole: set[Relation]) -> list[Rule]:
        rules: list[Rule] = []
        demands = [entry]
        for demand in demands:
            relation, columns = self._meanings[demand]
            if relation in whole and columns:
                made = [_projection(demand, columns, self.of(relation, ())[0], ())]
            else:
                own = [rule for rule in self.lazy[relation].passes if rule.relation is relation]
                made = [new for rule in own for new in self._guarded(rule, demand, whole)]
            rules += made
            wanted = dict.fromkeys(r.relation for r in made if r.relation in self._meanings)
            demands += [relation for relation in wanted if relation not in demands]
        return rules

    def _guarded(self, rule: Rule, demand: Relation, whole: set[Relation]) -> list[Rule]:
        """The rule behind its guard, and the rules that ask for what it needs of its stratum."""
        rules, (_, asked) = [], self._meanings[demand]
        # A key narrows the work only where it can be looked up, not where the rule computes it.
        ranges = {c.result.name for c in rule.body if isinstance(c, Range)}
        usable = looked_up(rule.body, ranges | (names(*rule.head) - grounded(rule.body)))
        columns = tuple(column for column in asked if is_known(rule.head[column], usable))
        if columns != asked:
            narrowed = self._helper(rule, rule.relation, columns)
            rules.append(_projection(demand, asked, narrowed, columns))
            demand = narrowed
        guard = Atom(demand, tuple(rule.head[column] for column in columns), rule.place)
        rules.append(replace(rule, body=(guard, *rule.body)))
        check_grounded(rules[-1])

        ordered = plan(rules[-1].body, (), self._fanout, guard)
        for i, atom in enumerate(ordered):
            if isinstance(atom, Atom) and atom.relation in self.lazy[rule.relation].relations:
                # Passing on a computed value could ask for x + 1, x + 2 and so on for ever.
                before = tuple(ordered[:i])
                stored = looked_up(before)
                known = [c for c, term in enumerate(atom.arguments) if is_known(term, stored)]
                wanted, key = self.of(atom.relation, () if atom.relation in whole else (*known,))
                head = tuple(atom.arguments[column] for column in key)
                rules.append(replace(rule, relation=wanted, head=head, body=before))
        return rules

    def _fanout(self, relation: Relation, columns: _Columns) -> float:
        if relation in self.lazy:
            rows = guessed_fanout(UNKNOWN_SIZE, relation, columns)
            return min(rows, _ROWS_FOR_A_KEY) if columns else rows
        return uniform_fanout(relation, columns)


def _projection(source: Relation, columns: _Columns, target: Relation, kept: _Columns) -> Rule:
    terms = {column: Variable(f"${column}", source.place) for column in columns}
    types = {term.name: type_ for term, type_ in zip(terms.values(), source.types, strict=True)}
    body = (Atom(source, tuple(terms.values()), source.place),)
    return Rule(target, tuple(terms[column] for column in kept), body, source.place, types=types)
