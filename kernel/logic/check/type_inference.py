"""Giving each variable, constant and functor of a rule its type.

A plain integer, `nil` and a record have no type of their own and take their context's. An integer
is promoted where a float is needed, quoted text is read where a time is, and a time is written out
where a symbol is. No other types mix.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, error
from kosumi.base.limits import check_time
from kosumi.kernel.logic.check import functors, lint, rules
from kosumi.kernel.logic.check.column_types import (
    DURATION,
    NIL,
    TIME,
    Compound,
    Constructor,
    present,
)
from kosumi.kernel.logic.check.declared_types import Types
from kosumi.kernel.logic.check.functors import NUMERIC, TEMPORAL
from kosumi.kernel.logic.check.gaps import with_gaps
from kosumi.kernel.logic.check.grounding import with_checks_marked
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Range, Relation, Rule, Test
from kosumi.kernel.logic.check.term_types import OPEN, TermTypes
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.tree import (
    FLOAT,
    NUMBER,
    SYMBOL,
    Call,
    Constant,
    Term,
    Variable,
    is_wildcard,
    names,
)

# The aggregates whose result does not have the type of their target.
_RESULTS = {"count": NUMBER, "count_distinct": NUMBER, "join": SYMBOL, "stddev": FLOAT}
_AVERAGES = ("mean", "median", "percentile")
_PARAMETERS = {"percentile": FLOAT, "join": SYMBOL, "top": NUMBER, "bottom": NUMBER}


def with_types(
    rule: Rule,
    declared: Mapping[str, Relation],
    warnings: list[Diagnostic],
    known: Types | None = None,
) -> Rule:
    """The rule with types filled in and promotions written out.

    Each variable must be grounded, or have its type in `rule.types` already. `declared`
    are the user's functors, and `known` the program's types.
    """
    given, rule = [*rule.types], with_gaps(rule)
    typer = _Typer(dict(rule.types), declared, known or Types(), warnings)
    typer.infer(rule)
    body = typer.conditions(rule.body)
    if FLOAT in typer.types.values():
        body = with_checks_marked(body, given, typer.types)
    if rule.subsumes:
        both = rules.joined(body)[:2]
        body = (*both, *(c for c in body if c not in both))
        return replace(rule, head=both[0].arguments, body=body, types=typer.types)
    head = [*map(typer.typed, rule.head, rule.relation.types)]
    if rule.relation.graded:
        warnings += lint.integer_divisions(head[-1], body)
        head[-1] = Call(functors.AS_DEGREE, (head[-1],), head[-1].place, FLOAT)
    warnings += lint.counts_with_wildcards(body)
    return replace(rule, head=tuple(head), body=body, types=typer.types)


class _Typer(TermTypes):
    def infer(self, rule: Rule) -> None:
        self._numbers = itertools.count()
        self._records: dict[tuple[str, ...], Compound] = {}  # Those that no declaration names.
        self._definitions: list[tuple[Variable, Sequence[Term]]] = []  # A variable, and its terms.
        self._patterns: list[tuple[Term, Call]] = []  # A value, and the constructor that equals it.
        conditions = list(rules.nested(rule.body))
        uses, casts = list(zip(rule.head, rule.relation.types, strict=True)), []
        for atom in (c for c in conditions if isinstance(c, Atom)):
            for i, (term, type_) in enumerate(
                zip(atom.arguments, atom.relation.types, strict=True)
            ):
                if atom.negated or i < atom.relation.inputs:
                    uses.append((term, type_))
                elif isinstance(term, Variable) and term.cast:
                    casts.append((term, type_))
                elif isinstance(term, Variable):
                    self._read(term.name, present(type_))
        for c in conditions:
            self._define(c)
        self._spread()
        # What is left is made of plain integers and records, and takes the type of its use.
        for term, type_ in uses:
            self._suggest(term, present(type_))
        tests = [c for c in conditions if isinstance(c, Test)]
        for test in tests:
            self._suggest_for(test)
        for term, type_ in casts:
            self._suggest(term, type_)
        while self._default():
            check_time(rule.place)
            for test in tests:
                self._suggest_for(test)

    def _read(self, name: str, type_: str) -> None:
        """A variable is read from a column. If another is an integer's, it is promoted here."""
        if self.types.get(name) in (None, FLOAT):
            self.types[name] = type_

    def _define(self, c: Condition) -> None:
        if isinstance(c, Test) and c.operator in ("=", rules.SAME):
            for one, other in ((c.left, c.right), (c.right, c.left)):
                if isinstance(one, Variable) and not one.cast:
                    self._definitions.append((one, [other]))
            if rules.is_constructor(c.right):
                self._patterns.append((c.left, c.right))
        elif isinstance(c, Range):
            self._definitions.append((c.result, c.arguments))
        elif isinstance(c, Aggregate) and (c.name in _RESULTS or c.name in self.functors):
            self.types[c.result.name] = _RESULTS.get(c.name) or self.functors[c.name].types[-1]
        elif isinstance(c, Aggregate) and c.target:
            average = Call(functors.AVERAGE, (c.target,), c.place)
            self._definitions.append((c.result, [average if c.name in _AVERAGES else c.target]))

    def _spread(self) -> None:
        """Type each variable from its definition, taking complete definitions first."""
        while True:
            self._take_apart()
            found = [
                (not names(*terms) <= self.types.keys(), variable.name, type_)
                for variable, terms in self._definitions
                if variable.name not in self.types and (type_ := self.common(*terms))
            ]
            if not found:
                return
            check_time(self._definitions[0][0].place)
            _, name, self.types[name] = min(found, key=lambda one: (*one[:2], one[2][:]))

    def _take_apart(self) -> None:
        """Type the variables in each constructor whose own type is known."""
        while ready := [
            (pattern, fields)
            for whole, pattern in self._patterns
            if (fields := self.fields(pattern, self.natural(whole))) is not None
        ]:
            done = {id(pattern) for pattern, _ in ready}
            self._patterns = [pair for pair in self._patterns if id(pair[1]) not in done]
            for pattern, fields in ready:
                for part, type_ in zip(pattern.arguments, fields, strict=False):
                    if isinstance(part, Variable) and not part.cast and not is_wildcard(part):
                        self._read(part.name, type_)

    def _suggest(self, term: Term, type_: str) -> None:
        if isinstance(term, Variable) and term.name not in self.types and not is_wildcard(term):
            type_ = self.known.stored(term.cast) if term.cast else type_
            if type_ and not (term.cast and type_ not in NUMERIC and self._is_integer(term, set())):
                self.types[term.name] = type_
                for variable, terms in self._definitions:
                    for source in terms if variable.name == term.name else ():
                        self._suggest(source, type_)
                self._spread()
        elif isinstance(term, Call) and not names(term) <= self.types.keys():
            for part, wanted in zip(term.arguments, self.expected(term, type_), strict=False):
                self._suggest(part, present(wanted))

    def _is_integer(self, term: Term, seen: set[str]) -> bool:
        """Whether a term with no type yet is made of plain integers, and so must be numeric."""
        if isinstance(term, Constant):
            return isinstance(term.value, int)
        parts: Sequence[Term] = ()
        if isinstance(term, Variable) and term.name not in seen:
            seen.add(term.name)
            parts = [t for v, terms in self._definitions if v.name == term.name for t in terms]
        elif isinstance(term, Call) and not rules.is_constructor(term):
            if term.name in functors.ROUNDING:
                return True
            parts = term.arguments
        return any(self._is_integer(part, seen) for part in parts)

    def _suggest_for(self, test: Test) -> None:
        if not names(test.left, test.right) <= self.types.keys():
            for side in (test.left, test.right):
                self._suggest(side, self.common(test.left, test.right))

    def _default(self) -> bool:
        """Give a variable that nothing else types the type number, or a record type of its own."""
        left = [pair for pair in self._definitions if pair[0].name not in self.types]
        if not left:
            return False
        shapes = {v.name: terms[0] for v, terms in reversed(left) if _is_record(terms[0])}
        body = [Test("=", variable, terms[0], variable.place) for variable, terms in left]
        records = rules.with_aliases(shapes, body) if shapes else set()
        ready = {name for name, term in shapes.items() if names(term) <= self.types.keys()}
        ready -= {name for name, term in shapes.items() if isinstance(term, Constant)}
        # A record comes after its fields, and before the variables that equal it.
        first = min((v for v, _ in left), key=lambda v: (v.name not in ready, v.name in records))
        self._suggest(first, self._own_type(shapes[first.name]) if first.name in shapes else NUMBER)
        return True

    def _own_type(self, term: Term) -> str:
        """Of a term that no context types."""
        if not _is_record(term):
            return self.natural(term) or NUMBER
        fields = tuple(map(self._own_type, tree.parts(term)))
        record = Compound(f"[{', '.join(fields)}]")
        record.constructors[tree.RECORD] = Constructor(tree.RECORD, 0, fields, fields)
        return self._records.setdefault(fields, record)

    def conditions(self, body: Sequence[Condition]) -> tuple[Condition, ...]:
        typed: list[Condition] = []
        for c in body:
            match c:
                case Atom():
                    arguments = self._plain(c.arguments, c.relation.types, typed)
                    typed.append(Atom(c.relation, arguments, c.place, c.negated, c.round))
                case Test():
                    typed.append(self._test(c, typed))
                case Aggregate():
                    typed.append(self._aggregate(c))
                case Range():
                    typed.append(self._range(c))
        return tuple(typed)

    def _plain(
        self, terms: Sequence[Term], types: Sequence[str], body: list[Condition]
    ) -> tuple[Term, ...]:
        pairs = zip(terms, types, strict=True)
        typed = [term if is_wildcard(term) else self.typed(term, type_) for term, type_ in pairs]
        return tuple([self._lifted(term, body) if type(term) is Call else term for term in typed])

    def _lifted(self, call: Call, body: list[Condition]) -> Variable:
        """A new variable for a conversion, whose test joins the `body`."""
        converted = Variable(f"$promoted{next(self._numbers)}", call.place)
        self.types[converted.name] = call.type
        if rules.is_constructor(call):
            plain = (self._lifted(t, body) if type(t) is Call else t for t in call.arguments)
            call = replace(call, arguments=tuple(plain))
        body.append(Test(rules.SAME, converted, call, call.place))
        return converted

    def _test(self, test: Test, body: list[Condition]) -> Test:
        left, right = test.left, test.right
        if test.operator == rules.HOLDS:
            assert isinstance(left, Call)
            call = self.applied(left, functors.TESTS[left.name], NUMBER)
            if call.name == "match" and isinstance(call.arguments[0], Constant):
                self.warnings += lint.pattern_problems(call.arguments[0])
            return replace(test, left=call)
        type_ = self.common(left, right) or self._own_type(right if _is_record(right) else left)
        if isinstance(type_, Compound) and test.operator[0] in "<>":
            cause = f"values of the type {type_} have no order"
            raise error(Code.WRONG_TYPE, test.place, cause, "compare their fields, or their ord(…)")
        left, binds = self.typed(left, type_), test.operator in ("=", rules.SAME)
        if binds and rules.is_constructor(right) and right.name != rules.CAST:
            arguments = self._plain(right.arguments, self.checked_fields(right, type_), body)
            return Test(test.operator, left, self.constructed(right, arguments, type_), test.place)
        right = self.typed(right, type_)
        if binds and rules.is_call(left, rules.CAST) and not rules.is_constructor(right):
            left, right = right, left  # There it can bind its variable.
        return Test(test.operator, left, right, test.place)

    def _aggregate(self, c: Aggregate) -> Aggregate:
        functor = self.functors.get(c.name)
        if c.name[0] == "@" and (not functor or len(functor.types) != 3):
            cause = f"'@{c.name}' needs a functor of two arguments: the result so far, and a value"
            raise error(Code.WRONG_ARITY if functor else Code.UNKNOWN_NAME, c.place, cause)
        wanted = functor.types[0] if functor else _PARAMETERS.get(c.name)
        if len(c.parameters) != bool(wanted):
            cause = f"'{c.name}' takes {'one value' if wanted else 'nothing'} in brackets"
            raise error(Code.WRONG_ARITY, c.place, cause)
        share = getattr(c.parameters[0], "value", 0) if c.name == "percentile" else 0
        if isinstance(share, float) and 0 < share < 1:
            cause, hint = "a percentile is from 0 to 100", f"did you mean {100 * share:g}?"
            self.warnings.append(Diagnostic(Code.LIKELY_SLIP, c.place, cause, hint, "warning"))
        type_ = functor.types[1] if functor else self.types[c.result.name]
        allowed = (*NUMERIC, DURATION) if c.name == "sum" else (*NUMERIC, *TEMPORAL)
        if c.target and c.name == "count_distinct":
            type_ = self._own_type(c.target)
        elif not functor and c.name != "join" and type_ not in allowed:
            cause = f"aggregates and ranges work on numbers, not {type_}s"
            if type_ != SYMBOL:
                cause = f"'{c.name}' does not work on a {type_}"
            raise error(Code.WRONG_TYPE, c.place, cause)
        return replace(
            c,
            target=c.target and self.typed(c.target, type_),
            body=self.conditions(c.body),
            parameters=tuple(self.typed(term, wanted or OPEN) for term in c.parameters),
            functor=functor,
        )

    def _range(self, c: Range) -> Range:
        type_ = self.types[c.result.name]
        if type_ not in (*NUMERIC, *TEMPORAL):
            cause = f"aggregates and ranges work on numbers, not {type_}s"
            raise error(Code.WRONG_TYPE, c.place, cause)
        if type_ in TEMPORAL and len(c.arguments) == 2:
            cause = f"a range of {type_}s needs a step, such as days(1)"
            raise error(Code.WRONG_ARITY, c.place, cause)
        types = (type_, type_, DURATION if type_ == TIME else type_)
        return replace(c, arguments=tuple(map(self.typed, c.arguments, types)))


def _is_record(term: Term) -> bool:
    return term.value is NIL if isinstance(term, Constant) else rules.is_call(term, tree.RECORD)
