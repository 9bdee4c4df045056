"""A written clause to rules in normal form: alternatives split and aggregates lifted out."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, Place, did_you_mean, error
from kosumi.base.limits import Limits, check_time
from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.functors import SYMBOL_TESTS
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Range, Relation, Rule, Test
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.tree import AggregateTerm, Call, Clause, Constant, Term, Variable

MAX_ALTERNATIVES = 4096
_OPPOSITE = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}

# An atom or a comparison, and whether it is negated.
_Literal = tuple[Call, bool]


def normalise(clause: Clause, relations: Mapping[str, Relation], limits: Limits) -> list[Rule]:
    """One untyped rule for each head and each alternative of the body."""
    _check_nesting([*clause.heads, *([clause.body] if clause.body else [])], limits)
    alternatives = _alternatives(clause.body) if clause.body else [[]]
    return [
        _Flattener(relations).rule(head, literals, clause.sentence)
        for head in clause.heads
        for literals in alternatives
    ]


def unknown(name: str, place: Place, known: Collection[str], advice: str = "") -> KosumiError:
    """An importer writes `name<whose>` for each of several relations that would share a name."""
    if meanings := [other[len(name) :] for other in known if other.startswith(f"{name}<")]:
        cause = f"'{name}' is the name of {' and '.join(meanings)}"
        return error(Code.DUPLICATE_NAME, place, cause, "rename one")
    hint = did_you_mean(name, known) or advice
    return error(Code.UNKNOWN_NAME, place, f"unknown relation '{name}'", hint)


def relation_of(atom: Call, relations: Mapping[str, Relation]) -> Relation:
    relation = relations.get(atom.name)
    if relation is None:
        raise unknown(atom.name, atom.place, relations, f"declare it with .decl {atom.name}(…)")
    if len(atom.arguments) != len(relation.types):
        cause = f"'{atom.name}' has {len(relation.types)} columns, not {len(atom.arguments)}"
        hint = f"it is {atom.name}({', '.join(relation.columns)})"
        raise error(Code.WRONG_ARITY, atom.place, cause, hint)
    return relation


def written_atoms(clause: Clause) -> list[Call]:
    """The heads, and the atoms of the body and of its aggregates."""
    found = list(clause.heads)
    pending = [(argument, False) for head in clause.heads for argument in head.arguments]
    pending += [(clause.body, True)] if clause.body else []
    while pending:
        term, is_condition = pending.pop()
        if isinstance(term, AggregateTerm):
            pending += [(part, part is term.body) for part in tree.parts(term)]
        elif isinstance(term, Call):
            connects = is_condition and term.name in (tree.AND, tree.OR, tree.NOT)
            pending += [(part, connects) for part in term.arguments]
            if is_condition and _is_name(term.name) and term.name not in SYMBOL_TESTS:
                found.append(term)
    return found


def _is_name(name: str) -> bool:
    return name[0].isalpha() or name[0] in "_?"


def _check_nesting(level: list[Term], limits: Limits) -> None:
    for _ in range(limits.max_nesting):
        if not (level := [part for term in level for part in tree.parts(term)]):
            return
    cause = f"this is nested deeper than the limit of {limits.max_nesting}"
    hint = "split the rule, or raise the limit with --max-nesting"
    raise error(Code.PAST_LIMIT, level[0].place, cause, hint)


def _alternatives(term: Term, negated: bool = False) -> list[list[_Literal]]:
    """The condition in disjunctive normal form."""
    if isinstance(term, Variable) and term.name in ("true", "false"):
        holds = (term.name == "true") != negated
        zero = Constant(0, tree.NUMBER, term.place)
        return [[]] if holds else [[(Call("!=", (zero, zero), term.place), False)]]
    if not isinstance(term, Call) or not (_is_name(term.name) or term.name[0] in ",;!=<>"):
        raise error(Code.SYNTAX_ERROR, term.place, "expected a condition: an atom or a comparison")
    if term.name == tree.NOT:
        return _alternatives(term.arguments[0], not negated)
    if term.name in _OPPOSITE and negated:
        return [[(replace(term, name=_OPPOSITE[term.name]), False)]]
    if term.name not in (tree.AND, tree.OR):
        return [[(term, negated)]]
    choices = [_alternatives(part, negated) for part in term.arguments]
    if (term.name == tree.OR) != negated:
        return [alternative for choice in choices for alternative in choice]
    check_time(term.place)
    combined = list(itertools.islice(itertools.product(*choices), MAX_ALTERNATIVES + 1))
    if len(combined) > MAX_ALTERNATIVES:
        cause = f"this rule has more than {MAX_ALTERNATIVES} alternatives"
        hint = "move some of the ';' choices to a relation of their own"
        raise error(Code.PAST_LIMIT, term.place, cause, hint)
    return [list(itertools.chain(*combination)) for combination in combined]


def renamed(term: Term, new_names: Mapping[str, str]) -> Term:
    if isinstance(term, Variable):
        return replace(term, name=new_names.get(term.name, term.name))
    if isinstance(term, Call):
        return replace(term, arguments=tuple(renamed(part, new_names) for part in term.arguments))
    if isinstance(term, AggregateTerm):
        target = term.target and renamed(term.target, new_names)
        return replace(term, target=target, body=renamed(term.body, new_names))
    return term


def _groundable(literals: Sequence[_Literal], fixed: set[str]) -> set[str]:
    """The variables that get a value without looking inside any aggregate."""
    grounded = set(fixed)
    while True:
        before = len(grounded)
        for call, negated in literals:
            if call.name == "=":
                check_time(call.place)
                for target, source in itertools.permutations(call.arguments):
                    needed = tree.names(source, in_aggregates=False)
                    if isinstance(target, Variable) and needed <= grounded:
                        grounded.add(target.name)
            elif not negated and call.name not in (*tree.COMPARISONS, *SYMBOL_TESTS):
                grounded |= {a.name for a in call.arguments if isinstance(a, Variable)}
        if len(grounded) == before:
            return grounded - {tree.WILDCARD}


class _Scope:
    """A rule's body, or an aggregate's. `used` are the variables written directly in it."""

    def __init__(self, literals: list[_Literal], others: Sequence[Term], fixed: set[str]) -> None:
        calls = [call for call, _ in literals]
        self.used = tree.names(*calls, *others, in_aggregates=False) | fixed
        self.grounded = _groundable(literals, fixed)
        extremes = [a for a in _inner_aggregates(*calls) if a.name in ("min", "max")]
        self.with_witnesses = _groundable(literals, fixed | (tree.names(*extremes) & self.used))
        self.literals = literals
        self.conditions: list[Condition] = []


class _Flattener:
    def __init__(self, relations: Mapping[str, Relation]) -> None:
        self._relations = relations
        self._numbers = itertools.count(1)

    def rule(self, head: Call, literals: list[_Literal], sentence: str) -> Rule:
        relation = relation_of(head, self._relations)
        if relation.compute:
            cause = f"'{head.name}' is imported, so no rule can conclude it"
            raise error(Code.NOT_STORED, head.place, cause)
        scope = _Scope(literals, head.arguments, set())
        self._add_all(literals, scope)
        arguments = tuple(self._value(argument, scope) for argument in head.arguments)
        return Rule(relation, arguments, tuple(scope.conditions), head.place, sentence)

    def _add_all(self, literals: list[_Literal], scope: _Scope) -> None:
        for call, negated in literals:
            check_time(call.place)
            if call.name in tree.COMPARISONS:
                self._add_comparison(call, scope)
            elif call.name in SYMBOL_TESTS and call.name not in self._relations:
                value = self._value(call, scope)
                wanted = Constant(int(not negated), tree.NUMBER, call.place)
                scope.conditions.append(Test(rules.HOLDS, value, wanted, call.place))
            else:
                relation = relation_of(call, self._relations)
                arguments = tuple(self._argument(argument, scope) for argument in call.arguments)
                scope.conditions.append(Atom(relation, arguments, call.place, negated))

    def _add_comparison(self, call: Call, scope: _Scope) -> None:
        for ignored, other in itertools.permutations(call.arguments):
            if call.name == "=" and tree.is_wildcard(ignored) and isinstance(other, AggregateTerm):
                self._value(other, scope)
                return
        left, right = (self._value(side, scope) for side in call.arguments)
        scope.conditions.append(Test(call.name, left, right, call.place))

    def _fresh(self, term: Term) -> Variable:
        return Variable(f"${next(self._numbers)}", term.place)

    def _argument(self, term: Term, scope: _Scope) -> Term:
        value = term if tree.is_wildcard(term) else self._value(term, scope)
        if isinstance(value, Variable | Constant):
            return value
        variable = self._fresh(term)
        scope.conditions.append(Test(rules.SAME, variable, value, term.place))
        return variable

    def _value(self, term: Term, scope: _Scope) -> Term:
        if tree.is_wildcard(term):
            cause = "'_' may stand only as an argument of an atom in the body"
            raise error(Code.SYNTAX_ERROR, term.place, cause)
        if isinstance(term, Variable) and term.name == "nil":
            cause = "records, and so 'nil', are not part of the rule language"
            raise error(Code.UNSUPPORTED, term.place, cause)
        if isinstance(term, AggregateTerm):
            return self._aggregate(term, scope)
        if not isinstance(term, Call):
            return term
        if term.name == "as" and len(term.arguments) == 2:
            value, type_ = self._value(term.arguments[0], scope), term.arguments[1]
            if not isinstance(type_, Variable):
                cause = "the second argument of 'as' is the name of a type"
                raise error(Code.SYNTAX_ERROR, type_.place, cause)
            return replace(value, cast=type_) if isinstance(value, Variable) else value
        arguments = tuple(self._value(argument, scope) for argument in term.arguments)
        if term.name != "range":
            return replace(term, arguments=arguments)
        if len(arguments) not in (2, 3):
            cause = "range takes a start, an end and perhaps a step"
            raise error(Code.SYNTAX_ERROR, term.place, cause)
        result = self._fresh(term)
        scope.conditions.append(Range(result, arguments, term.place))
        return result

    def _aggregate(self, aggregate: AggregateTerm, outer: _Scope) -> Variable:
        check_time(aggregate.place)
        in_body = tree.names(aggregate.body)
        shadowed = tree.names(aggregate.target) & in_body if aggregate.target else set()
        shared = (tree.names(aggregate) - shadowed) & outer.used
        is_extreme = aggregate.name in ("min", "max")
        inputs = shared & (outer.grounded if is_extreme else outer.with_witnesses)
        witnesses = shared - inputs
        # An inner aggregate's witness comes from a copy of it in the rule, and restricts nothing.
        deeper = witnesses - tree.names(*tree.parts(aggregate), in_aggregates=False)
        for nested in _inner_aggregates(aggregate):
            if tree.names(nested) & deeper:
                self._aggregate(nested, outer)
        witnesses, shared = witnesses - deeper, shared - deeper
        if witnesses and not is_extreme:
            cause = f"'{min(witnesses)}' gets its value only inside this {aggregate.name}"
            hint = "to group by it, bind it with an atom outside the aggregate"
            raise error(Code.UNBOUND_VARIABLE, aggregate.place, cause, hint)

        literals, target = self._local_copy(aggregate, inputs)
        inner = _Scope(literals, [target] if target else [], inputs)
        self._add_all(literals, inner)
        value = target and self._value(target, inner)
        result, body = self._fresh(aggregate), tuple(inner.conditions)
        by_assignment = counts_assignments(aggregate.name, body, bool(in_body - {"true", "false"}))
        name, fixed, place = aggregate.name, frozenset(inputs), aggregate.place
        outer.conditions.append(Aggregate(result, name, value, body, fixed, by_assignment, place))
        if witnesses:  # They take their values from each match that reaches the extreme.
            literals, target = self._local_copy(aggregate, shared)
            assert target
            outer.used |= tree.names(*(call for call, _ in literals), in_aggregates=False)
            outer.grounded = _groundable([*literals, *outer.literals], outer.grounded)
            self._add_all(literals, outer)
            reached = self._value(target, outer)
            outer.conditions.append(Test(rules.SAME, result, reached, place))
        return result

    def _local_copy(
        self, aggregate: AggregateTerm, kept: set[str]
    ) -> tuple[list[_Literal], Term | None]:
        suffix = f"#{next(self._numbers)}"
        local = tree.names(aggregate) - kept - {"true", "false"}
        new_names = {name: name + suffix for name in local}
        alternatives = _alternatives(renamed(aggregate.body, new_names))
        if len(alternatives) > 1:
            hint = "move the choice to a relation of its own"
            cause = "an aggregate's body cannot have alternatives"
            raise error(Code.SYNTAX_ERROR, aggregate.place, cause, hint)
        return alternatives[0], aggregate.target and renamed(aggregate.target, new_names)


def _inner_aggregates(*terms: Term) -> Iterator[AggregateTerm]:
    for part in (part for term in terms for part in tree.parts(term)):
        yield from [part] if isinstance(part, AggregateTerm) else _inner_aggregates(part)


def counts_assignments(name: str, body: Sequence[Condition], names_a_variable: bool) -> bool:
    """Whether an aggregate takes each assignment of its named variables once, and not each row.

    Only a `count` that names a variable does, as in Soufflé, and not if it has one plain atom.
    """
    if name != "count" or not names_a_variable:
        return False
    atoms = [c for c in body if isinstance(c, Atom) and not c.negated]
    if len(atoms) != 1 or any(isinstance(c, Aggregate | Range) for c in body):
        return True
    return len(tree.variables(*atoms[0].arguments)) != len(tree.names(*atoms[0].arguments))
