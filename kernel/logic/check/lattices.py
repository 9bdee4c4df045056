"""Lattices: a column declared `T<>` holds, for each key, the least upper bound of its values.

A rule reads such a column as Soufflé does, if the lattice has a `Glb` and a `Bottom`. A value that
is known matches any at or above it, a variable shared by such columns is their greatest lower
bound, and a negation holds if the value held has nothing above the bottom in common with its own.
"""

import itertools
from dataclasses import replace

from kosumi.base.codes import Code
from kosumi.base.containers import by_first
from kosumi.base.errors import did_you_mean, error
from kosumi.kernel.logic.check.clauses import normalise
from kosumi.kernel.logic.check.grounding import check_grounded, grounded
from kosumi.kernel.logic.check.loading import Loading
from kosumi.kernel.logic.check.rules import SAME, Atom, Condition, Relation, Rule, Test
from kosumi.kernel.logic.check.type_inference import with_types
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.tree import WILDCARD, Call, Clause, Term, Variable, is_wildcard

_OPERANDS = {"Lub": 2, "Glb": 2, "Bottom": 0}


class Lattices:
    """The declared lattices, checked. What is wrong joins the problems."""

    def __init__(self, loading: Loading) -> None:
        self._operators: dict[str, dict[str, Term]] = {}
        self._numbers = itertools.count()
        declarations = loading.each(tree.LatticeDeclaration)
        for declaration in declarations:
            with loading.collecting():
                self._declare(loading, declaration)
        self.relations: set[Relation] = set()
        for relation in (r for r in loading.program.relations.values() if r.lattice_columns):
            with loading.collecting():
                _check_columns(relation, [declaration.name.name for declaration in declarations])
                if all(
                    relation.declared_types[c] in self._operators for c in relation.lattice_columns
                ):
                    self.relations.add(relation)

    def _declare(self, loading: Loading, declaration: tree.LatticeDeclaration) -> None:
        name, written = declaration.name, dict(declaration.operators)
        if name.name in self._operators:
            raise error(Code.DUPLICATE_NAME, name.place, f"'{name.name}' is a lattice already")
        if "Lub" not in written:
            cause, hint = f"the lattice '{name.name}' has no Lub", "add Lub -> @f(_, _)"
            raise error(Code.BAD_DECLARATION, name.place, cause, hint)
        type_, operands = loading.types.stored(name), [Variable(v, name.place) for v in "ab"]
        value, pair = (
            Relation(r, ("",) * n, (type_,) * n, name.place) for r, n in (("v", 1), ("p", 2))
        )
        operators = {}
        for operator in sorted(written.keys() & _OPERANDS.keys()):
            term = written[operator]
            if _OPERANDS[operator]:
                if not isinstance(term, Call) or [*map(is_wildcard, term.arguments)] != [True] * 2:
                    cause = f"{operator} is a functor of two values, written as @f(_, _)"
                    raise error(Code.BAD_DECLARATION, term.place, cause)
                term = replace(term, arguments=tuple(operands))
            # It is typed as the head of a rule `v(term) :- p(a, b)`.
            body = Call("p", tuple(operands), term.place)
            clause = Clause((Call("v", (term,), term.place),), body, "")
            [rule] = normalise(clause, {"v": value, "p": pair}, loading.limits)
            check_grounded(rule)
            rule = with_types(rule, loading.functors, [], loading.types)
            if len(rule.body) > 1:
                raise error(Code.BAD_DECLARATION, term.place, f"{operator} must be a plain value")
            operators[operator] = rule.head[0]
        self._operators[name.name] = operators

    def apply(self, operator: str, relation: Relation, column: int, *operands: Term) -> Term:
        """The operator of the column's lattice, on these operands."""
        term = self._operators[relation.declared_types[column]][operator]
        return _substituted(term, dict(zip("ab", operands, strict=False)))

    def read_in(self, rule: Rule) -> list[Rule]:
        """The rule with its lattice columns spelled out: one for each way of its negations."""
        uses = {c: columns for c in rule.body if isinstance(c, Atom) and (columns := self._read(c))}
        if not uses or rule.subsumes:
            return [rule]
        types = dict(rule.types)
        blanked = {
            atom: _with(atom, dict.fromkeys(columns, _blank(atom)))
            for atom, columns in uses.items()
        }
        known = grounded([blanked.get(c, c) if isinstance(c, Atom) else c for c in rule.body])
        slots = [(atom, c) for atom, columns in uses.items() if not atom.negated for c in columns]
        held: dict[Atom, dict[int, Term]] = {atom: {} for atom in uses}
        tests: list[Condition] = []
        for name, own in by_first((_name(a.arguments[c]), (a, c)) for a, c in slots).items():
            is_known, lowest = not name or name in known, None
            for atom, column in own if is_known or len(own) > 1 else ():
                value = held[atom][column] = self._fresh(atom, column, types)
                wanted = atom.arguments[column]
                if is_known:
                    tests.append(
                        Test("=", self._meet(atom, column, value, wanted), wanted, atom.place)
                    )
                else:
                    lowest = self._meet(atom, column, value, lowest) if lowest else value
            if lowest:
                bottom = self.apply("Bottom", atom.relation, column)
                tests += [
                    Test(SAME, wanted, lowest, atom.place),
                    Test("!=", wanted, bottom, atom.place),
                ]
        ways: list[list[list[Condition]]] = []
        for c in rule.body:
            if not (isinstance(c, Atom) and c in uses):
                ways.append([[c]])
            elif c.negated:
                ways.append(
                    [[blanked[c]], *(self._apart(c, blanked[c], i, types) for i in uses[c])]
                )
            else:
                ways.append([[_with(c, held[c])]])
        bodies = ((*itertools.chain(*way), *tests) for way in itertools.product(*ways))
        return [replace(rule, body=body, types=types) for body in bodies]

    def _read(self, atom: Atom) -> list[int]:
        """The atom's columns that are read as lattices."""
        relation = atom.relation
        return [
            column
            for column in (relation.lattice_columns if relation in self.relations else ())
            if {"Glb", "Bottom"} <= self._operators[relation.declared_types[column]].keys()
            if not is_wildcard(atom.arguments[column])
        ]

    def _apart(
        self, atom: Atom, blanked: Atom, column: int, types: dict[str, str]
    ) -> list[Condition]:
        value = self._fresh(atom, column, types)
        lowest = self._meet(atom, column, value, atom.arguments[column])
        is_bottom = Test("=", lowest, self.apply("Bottom", atom.relation, column), atom.place)
        return [replace(_with(blanked, {column: value}), negated=False), is_bottom]

    def _meet(self, atom: Atom, column: int, *operands: Term) -> Term:
        return self.apply("Glb", atom.relation, column, *operands)

    def _fresh(self, atom: Atom, column: int, types: dict[str, str]) -> Term:
        name = f"{atom.relation.columns[column]}#lattice{next(self._numbers)}"
        types[name] = atom.relation.types[column]
        return Variable(name, atom.place)


def _check_columns(relation: Relation, declared: list[str]) -> None:
    columns, width = relation.lattice_columns, len(relation.types)
    if relation.graded or columns != tuple(range(width - len(columns), width)):
        cause = f"the lattice columns of '{relation.name}' must be its last, and not degrees"
        raise error(Code.BAD_DECLARATION, relation.place, cause)
    for name in (relation.declared_types[column] for column in columns):
        if name not in declared:
            hint = did_you_mean(name, declared) or f"add .lattice {name}<> {{ Lub -> @f(_, _) }}"
            raise error(Code.UNKNOWN_NAME, relation.place, f"'{name}' is not a lattice", hint)


def _substituted(term: Term, operands: dict[str, Term]) -> Term:
    if isinstance(term, Call):
        return replace(term, arguments=tuple(_substituted(one, operands) for one in term.arguments))
    return operands[term.name] if isinstance(term, Variable) else term


def _with(atom: Atom, terms: dict[int, Term]) -> Atom:
    return replace(atom, arguments=tuple(terms.get(c, t) for c, t in enumerate(atom.arguments)))


def _blank(atom: Atom) -> Term:
    return Variable(WILDCARD, atom.place)


def _name(term: Term) -> str:
    return term.name if isinstance(term, Variable) else ""
