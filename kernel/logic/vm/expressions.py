"""Terms and comparisons as code that leaves each value in a register."""

from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.column_types import DURATION, TIME, Nullable
from kosumi.kernel.logic.check.functors import AS_DEGREE, PROMOTE, TAKING_GAPS, symbol_functor
from kosumi.kernel.logic.check.grounding import assignment, solution, unpacking
from kosumi.kernel.logic.check.strata import ITERATION
from kosumi.kernel.logic.check.time_functors import ON_TIMES
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.tree import Call, Constant, Term, Variable
from kosumi.kernel.logic.vm import automata, conversions, local_time, text
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm.assembler import Assembler, Label, Site
from kosumi.kernel.logic.vm.stored_terms import makes_value

_ON_WORDS = ("ord", *TAKING_GAPS)


class RuleScope:
    """`bound` has the register of each variable of the rule that has a value so far."""

    def __init__(self, code: Assembler, rule: rules.Rule) -> None:
        self.code, self.rule = code, rule
        self.bound: dict[str, int] = {}
        self.cut_short: set[str] = set()  # Counts that may have stopped early.
        self.only_stored: set[str] = set()  # Variables for which a draft will do.

    def mark_site(self) -> None:
        """An error in the code that follows is to name this rule and these variables."""
        exact = {name: at for name, at in self.bound.items() if name not in self.cut_short}
        self.code.site = Site(self.rule, exact)

    def type_of(self, term: Term) -> str:
        return rules.type_of(term, self.rule.types)

    def bind(self, variable: Variable, register: int) -> None:
        """If the variable has a value already, it must be the same."""
        if self.bound.setdefault(variable.name, register) != register:
            self.code.require(self.bound[variable.name], "=", register)

    def test(self, test: rules.Test) -> None:
        if binding := assignment(test, self.bound.keys()):
            word = self.draft if binding[0].name in self.only_stored else self.key
            self.bound[binding[0].name] = value = word(binding[1])
            if test.only_checks:
                self.code.require(value, "=", value, tree.FLOAT)
        elif solved := solution(test, self.bound.keys()):
            self.bound[solved[0].name] = value = self.compared(solved[1])
            conversions.require_in_range(self.code, value, self.type_of(solved[0]))
        elif unpacking(test, self.bound.keys()):
            assert isinstance(test.right, Call)
            self._match(test.right, self.key(test.left))
        elif test.compares_as_keys:
            left, right = (self.stored(t, self.compared(t)) for t in (test.left, test.right))
            self.code.require(left, "=", right)
        else:
            sides, type_ = [*map(self.compared, (test.left, test.right))], self.type_of(test.left)
            if type_ == tree.SYMBOL and test.operator not in ("=", "!="):
                with self.code.block():
                    self.code.add(x.TEXT, order := self.code.registers(), text.COMPARE, sides)
                sides, type_ = [order, self.code.integer(0)], tree.NUMBER
            self.code.require(sides[0], test.operator, sides[1], type_)

    def _match(self, pattern: Call, whole: int) -> None:
        if pattern.name == rules.CAST:
            own = self.type_of(pattern.arguments[0])
            fields = [conversions.cast(self.code, whole, own)]
        else:
            fields = conversions.take_apart(self.code, pattern, whole)
        for term, register in zip(pattern.arguments, fields, strict=True):
            if isinstance(term, Constant):
                self.code.require(self.value(term), "=", register)
            elif isinstance(term, Variable) and not tree.is_wildcard(term):
                self.bind(term, register)

    def value(self, term: Term) -> int:
        """The register that will hold the term's value."""
        if isinstance(term, Variable):
            return self.bound[term.name]
        if isinstance(term, Constant):
            return self.code.constant(term.type, term.value)
        assert isinstance(term, Call)
        if term.name == ITERATION:
            return self.code.iteration
        types = (*map(self.type_of, term.arguments), term.type)
        if rules.is_constructor(term) or term.name in _ON_WORDS or isinstance(term.type, Nullable):
            return conversions.apply(self.code, term, types, [*map(self.key, term.arguments)])
        if local_time.takes(term):
            return local_time.apply(self.code, term, [*map(self.key, term.arguments)])
        if term.functor or tree.SYMBOL in types or term.name in ON_TIMES:
            return self._computed(term, types, [*map(self.key, term.arguments)])
        if term.name == AS_DEGREE:  # A query may come to it before the conditions that guard it.
            return self.degree(term, self.code.fail)
        if TIME in types or DURATION in types:
            return conversions.on_times(self.code, term, types, [*map(self.value, term.arguments)])
        if term.name == "round":
            number, *decimals = map(self.value, term.arguments)
            places = self.code.apply("to_float", tree.NUMBER, decimals[0]) if decimals else None
            return self.code.apply("round", tree.FLOAT, number, places or self.code.integer(0))
        name = "to_float" if term.name == PROMOTE else term.name
        result, *others = map(self.value, term.arguments)
        for other in others or [result]:
            result = self.code.apply(name, types[0], result, other)
        return result

    def compared(self, term: Term) -> int:
        """As `value`, for one that is only compared or looked up, and so may lie past year 9999."""
        if not rules.is_sum_of_times(term):
            return self.value(term)
        result, *others = map(self.compared, term.arguments)
        for other in others:
            result = self.code.apply(term.name, tree.NUMBER, result, other)
        return result

    def _computed(
        self, call: Call, types: tuple[str, ...], key: list[int], may_draft: bool = False
    ) -> int:
        """By compiled code if there is some and it has the answer, and else by Python."""
        code, result = self.code, self.code.registers()
        function, extra = None if call.functor else text.FUNCTIONS.get((call.name, types[0])), []
        pattern = call.arguments[0] if call.name == "match" and not call.functor else None
        automaton = automata.of(str(pattern.value)) if isinstance(pattern, Constant) else None
        if automaton is not None:
            function, extra = text.MATCH, [code.array(automaton)]
        with code.block() as outer:
            if function is not None:
                code.add(x.TEXT, result, function, key + extra, int(may_draft))
            if function is None or function > text.MAX:
                code.fail = outer
                code.computed(call.functor or symbol_functor(call.name, types), key, result)
        return result

    def key(self, term: Term) -> int:
        """As `value`, in the form in which values are stored."""
        return self.stored(term, self.value(term))

    def draft(self, term: Term) -> int:
        """As `key`, for a value that is only stored, so that a lane may give a draft of it."""
        if not makes_value(term, self.rule.types):
            return self.key(term)
        types = (*map(self.type_of, term.arguments), term.type)
        arguments = [*map(self.draft, term.arguments)]
        if term.name == rules.SOME:
            return arguments[0]
        if term.type == tree.SYMBOL:
            result = self._computed(term, types, arguments, may_draft=True)
        else:
            result = conversions.record(self.code, term, types, arguments, may_draft=True)
        self.code.unit.drafted.add(result)
        return result

    def stored(self, term: Term, register: int) -> int:
        return self.code.apply("as_key", tree.FLOAT, register) if _makes_floats(term) else register

    def degree(self, term: Term, outside: Label | None) -> int:
        """Where the value is not from 0 to 1, go to `outside`, or with none stop the run."""
        is_marked = isinstance(term, Call) and term.name == AS_DEGREE
        value = self.value(tree.parts(term)[0] if is_marked else term)
        checked = self.code.registers()
        self.code.add(x.CHECK_DEGREE, checked, value, int(bool(outside)), fail=outside)
        return checked


def _makes_floats(term: Term) -> bool:
    """Whether it may give -0.0 or a NaN of its own, and not just pick among stored values."""
    if not isinstance(term, Call) or term.type != tree.FLOAT:
        return False
    return term.name not in ("min", "max", AS_DEGREE) or any(map(_makes_floats, term.arguments))
