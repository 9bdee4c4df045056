"""The type of one term, given those of its variables, and the term with its types filled in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, did_you_mean, error
from kosumi.kernel.logic.check import functors, rules
from kosumi.kernel.logic.check.column_types import (
    DURATION,
    MISSING,
    NIL,
    TIME,
    Absent,
    Compound,
    Constructor,
    Nullable,
    constructed,
    nullable,
    present,
)
from kosumi.kernel.logic.check.declared_types import Types
from kosumi.kernel.logic.check.functors import (
    FIXED,
    INTEGERS,
    NUMERIC,
    ROUNDING,
    TEMPORAL,
    TIMED,
    UNIFORM,
    WHATEVER,
    Signature,
)
from kosumi.kernel.logic.check.printing import show
from kosumi.kernel.logic.check.rules import CAST, SOME, Relation
from kosumi.kernel.logic.check.spelling import INTEGER_RANGES, read_value
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.tree import FLOAT, NUMBER, SYMBOL, Call, Constant, Term, Variable

OPEN = ""  # The type of what takes its context's.


def is_literal(term: Term) -> bool:
    """Whether it is a constant, or a record or a branch of constants."""
    if isinstance(term, Call) and (term.name in (tree.RECORD, tree.NIL) or term.name[0] == "$"):
        return all(map(is_literal, term.arguments))
    return isinstance(term, Constant)


def typed_constant(term: Term, wanted: str) -> Constant:
    """The value of a literal, or of `missing`."""
    type_, place = present(wanted), term.place
    if type(term) is not Constant:
        if isinstance(term, Variable) and term.name == MISSING.value and type_ is not wanted:
            return Constant(MISSING, wanted, place)
        if not is_literal(term):
            hint = "a symbol needs double quotes, and _ matches anything"
            raise error(Code.SYNTAX_ERROR, place, "expected a number, a quoted symbol or _", hint)
        assert isinstance(term, Call)
        if term.name == tree.NIL:
            return typed_constant(Constant(NIL, OPEN, place), wanted)
        constructor = _constructor(term, type_)
        fields = map(typed_constant, term.arguments, constructor.types)
        return Constant(_folded(constructor, [*fields]), wanted, place)
    value = term.value
    if type_ in TEMPORAL and term.type == SYMBOL:
        try:
            return Constant(read_value(value, type_), wanted, place)
        except ValueError as problem:
            raise error(Code.WRONG_TYPE, place, str(problem)) from None
    if isinstance(value, Absent):
        is_record = isinstance(type_, Compound) and type_.is_record
        if not (is_record if value is NIL else isinstance(wanted, Nullable)):
            raise error(Code.WRONG_TYPE, place, f"{value} is not a value of the type {wanted}")
        return Constant(value, wanted, place)
    found = present(term.type) or (type_ if type_ in NUMERIC else NUMBER)
    if found != type_ and not (type_ == FLOAT and found in INTEGERS):
        cause = f"{show(term)} is a {found}, where a {type_} is needed"
        hint = f"give it a unit, as in days({show(term)})" * (type_ == DURATION)
        raise error(Code.WRONG_TYPE, place, cause, hint)
    if type_ in INTEGERS and value not in INTEGER_RANGES[type_]:
        raise error(Code.WRONG_TYPE, place, f"{value} does not fit the type {type_}")
    return Constant(float(value) if type_ == FLOAT else value, wanted, place)


def _folded(constructor: Constructor, fields: Sequence[Constant]) -> object:
    return constructed(constructor, [None if c.value is NIL else c.value for c in fields])


def _constructor(call: Call, wanted: str) -> Constructor:
    known = wanted.constructors if isinstance(wanted, Compound) else {}
    if call.name not in known:
        cause = f"'{call.name}' is not a branch of {wanted}"
        if call.name == tree.RECORD:
            cause = f"this is a record, where a {wanted} is needed"
        raise error(Code.WRONG_TYPE, call.place, cause, did_you_mean(call.name, known))
    constructor = known[call.name]
    if len(call.arguments) != len(constructor.types):
        name = wanted if call.name == tree.RECORD else call.name
        cause = f"'{name}' has {len(constructor.types)} fields, not {len(call.arguments)}"
        hint = f"they are {', '.join(constructor.fields)}" * bool(constructor.fields)
        raise error(Code.WRONG_ARITY, call.place, cause, hint)
    return constructor


@dataclass
class TermTypes:
    """`types` are those of the variables, so far. `functors` are the user's."""

    types: dict[str, str]
    functors: Mapping[str, Relation]
    known: Types
    warnings: list[Diagnostic]

    def natural(self, term: Term) -> str:
        """The term's type whatever its context, or OPEN."""
        if isinstance(term, Variable):
            type_ = self.types.get(term.name, OPEN)
            return self.known.stored(term.cast) if term.cast and type_ is present(type_) else type_
        if isinstance(term, Constant):
            return term.type
        assert isinstance(term, Call)
        name = term.name
        if name == CAST:
            return self.known.stored(term.functor)
        if rules.is_constructor(term):
            return self.known.branches.get(name, OPEN)
        if name in ROUNDING and len(term.arguments) == 1:
            return OPEN
        if name == functors.AVERAGE:
            return type_ if (type_ := self.natural(term.arguments[0])) in TEMPORAL else FLOAT
        if name == functors.COALESCE:
            return _common([present(self.natural(part)) for part in term.arguments])
        return self._signature(term, OPEN)[1]

    def common(self, *terms: Term) -> str:
        return _common([*map(self.natural, terms)])

    def _signature(self, call: Call, wanted: str) -> Signature:
        """What a functor takes and gives here. A type that nothing decides is OPEN."""
        if functor := self.functors.get(call.name):
            return functor.types[:-1], functor.types[-1]
        forms = FIXED.get(call.name)
        if forms and len(forms) == 1:
            return forms[0]
        if not forms and call.name not in UNIFORM:
            return (), NUMBER
        found = [*map(self.natural, call.arguments)]
        if call.name in TIMED and (TIME in found or DURATION in found):
            forms = TIMED[call.name]
        if forms:
            as_many = [form for form in forms if len(form[0]) == len(found)] or forms
            return max(as_many, key=lambda form: sum(map(_fit, call.arguments, found, form[0])))
        arity, allowed = UNIFORM[call.name]
        type_ = allowed[0] if len(allowed) == 1 else _common(found)
        type_ = type_ or (wanted if wanted in allowed and wanted in NUMERIC else OPEN)
        count = max(len(found), 1 if call.name == "cat" else 2) if arity == functors.MANY else arity
        return (type_,) * count, type_

    def expected(self, call: Call, wanted: str) -> Sequence[str]:
        """The types that the call would like its arguments to have."""
        if call.name in (CAST, functors.COALESCE):
            return [self.natural(call) or wanted] * len(call.arguments)
        if rules.is_constructor(call):
            return self.fields(call, wanted) or ()
        if call.name in ROUNDING and len(call.arguments) == 1:
            return [FLOAT]
        types = functors.TESTS.get(call.name) or self._signature(call, wanted)[0]
        return [OPEN if type_ == WHATEVER else type_ for type_ in types]

    def fields(self, call: Call, wanted: str) -> Sequence[str] | None:
        """The types of a constructor's arguments, if its own is known."""
        if call.name == SOME and wanted:
            return [present(wanted)]
        type_ = self.known.branches.get(call.name, wanted)
        found = type_.constructors.get(call.name) if isinstance(type_, Compound) else None
        return found and found.types

    def checked_fields(self, call: Call, wanted: str) -> Sequence[str]:
        if call.name == SOME:
            return [present(wanted)]
        if call.name[0] == "$" and not isinstance(wanted, Compound) and not self.natural(call):
            hint = did_you_mean(call.name, self.known.branches)
            raise error(Code.UNKNOWN_NAME, call.place, f"unknown branch '{call.name}'", hint)
        return _constructor(call, wanted).types

    def constructed(self, call: Call, arguments: tuple[Term, ...], type_: str) -> Term:
        constants = [part for part in arguments if isinstance(part, Constant)]
        if isinstance(type_, Compound) and len(constants) == len(arguments):
            return Constant(_folded(type_.constructors[call.name], constants), type_, call.place)
        return Call(call.name, arguments, call.place, type_)

    def typed(self, term: Term, wanted: str) -> Term:
        if isinstance(term, Constant):
            return typed_constant(term, wanted)
        if isinstance(wanted, Nullable) and self.natural(term) != wanted:
            if isinstance(found := self.natural(term), Nullable):
                return self._widened(term, found, wanted)
            return Call(SOME, (self.typed(term, wanted.present),), term.place, wanted)
        if tree.is_wildcard(term):
            cause = "a record or a branch with a '_' can only take apart a value that is known"
            raise error(Code.UNBOUND_VARIABLE, term.place, cause)
        if isinstance(term, Call):
            term = self._call(term, wanted)
        elif isinstance(term, Variable) and term.cast and self.natural(term) != self._own(term):
            term = self._cast(Variable(term.name, term.place), self.natural(term))
        found = self._own(term)
        if found == wanted:
            return term
        if wanted == FLOAT and found in INTEGERS:
            return Call(functors.PROMOTE, (term,), term.place, FLOAT)
        if wanted == SYMBOL and found == TIME:
            return Call("to_string", (term,), term.place, SYMBOL)
        raise _mismatch(term, found, wanted)

    def _own(self, term: Term) -> str:
        if isinstance(term, Variable):
            return self.types.get(term.name, OPEN)
        return rules.type_of(term, self.types)

    def _widened(self, term: Term, found: Nullable, wanted: Nullable) -> Term:
        if wanted.present == FLOAT and found.present in INTEGERS:
            return Call(functors.PROMOTE, (term,), term.place, wanted)
        raise _mismatch(term, found, wanted)

    def _cast(self, term: Term, type_: str) -> Term:
        own = self.natural(term)
        if not own and type_ not in NUMERIC and not rules.is_constructor(term):
            own = NUMBER
        if (
            not own
            or own == type_
            or type(term) is Constant
            or (type_ == FLOAT and own in INTEGERS)
        ):
            return self.typed(term, type_)
        if own == FLOAT:
            cause = f"as(…) keeps the bits of this float, and does not convert it to a {type_}"
            hint = "to convert it, use to_number, round or to_string"
            self.warnings.append(Diagnostic(Code.LIKELY_SLIP, term.place, cause, hint, "warning"))
        return Call(CAST, (self.typed(term, own),), term.place, type_)

    def _call(self, call: Call, wanted: str) -> Term:
        name, parts = call.name, call.arguments
        if name == CAST:
            value = self._cast(parts[0], self.natural(call))
            return (
                Variable(value.name, value.place, call.functor)
                if type(value) is Variable
                else value
            )
        if rules.is_constructor(call):
            fields = tuple(map(self.typed, parts, self.checked_fields(call, wanted)))
            return self.constructed(call, fields, wanted)
        if name in ROUNDING and (len(parts) == 1 or name not in FIXED):
            return self._rounded(call, wanted if wanted in NUMERIC else NUMBER)
        if name == functors.COALESCE:
            type_ = self.natural(call) or wanted
            has_gaps = [isinstance(self.natural(part), Nullable) for part in parts] or [False]
            return self.applied(
                call, [nullable(type_) if has else type_ for has in has_gaps], type_
            )
        if name == "cat" and not parts:
            return Constant("", SYMBOL, call.place)
        if name == functors.AUTOINC:
            if not parts:
                raise error(Code.UNSUPPORTED, call.place, "an aggregate cannot hold autoinc()")
            return self.applied(call, [WHATEVER] * len(parts), NUMBER)
        if name not in self.functors and name not in FIXED and name not in UNIFORM:
            if not name[0].isalpha() and name[0] not in "@_?":
                raise error(Code.SYNTAX_ERROR, call.place, "expected a value, found a condition")
            hint = did_you_mean(name, [*functors.NAMES, *self.functors])
            hint = hint or functors.REGISTERING * (name[0] == "@")
            raise error(Code.UNKNOWN_NAME, call.place, f"unknown functor '{name}'", hint)
        types, result = self._signature(call, wanted)
        if not result:
            types, result = (NUMBER,) * len(types), NUMBER
        is_timed = (types, result) in TIMED.get(name, ())
        if name in UNIFORM and result not in UNIFORM[name][1] and not is_timed:
            raise error(Code.WRONG_TYPE, call.place, f"'{name}' does not work on a {result}")
        return self.applied(call, types, result)

    def _rounded(self, call: Call, type_: str) -> Term:
        own = self.natural(call.arguments[0]) if len(call.arguments) == 1 else FLOAT
        if (own := own or NUMBER * isinstance(call.arguments[0], Constant)) in INTEGERS:
            if rules.is_call(call.arguments[0], "/") and call.name != "sign":
                cause = f"this division of integers drops the fraction before {call.name} sees it"
                hint = "make one side a float, with to_float(…) or as in 2.0"
                self.warnings.append(
                    Diagnostic(Code.LIKELY_SLIP, call.place, cause, hint, "warning")
                )
            if call.name != "sign":  # A float could not hold every integer.
                whole = self.typed(call.arguments[0], own)
                return whole if own == type_ else Call(f"to_{type_}", (whole,), call.place, type_)
        rounded = self.applied(call, [FLOAT], FLOAT)
        return rounded if type_ == FLOAT else Call(f"to_{type_}", (rounded,), call.place, type_)

    def applied(self, call: Call, types: Sequence[str], result: str) -> Call:
        if len(call.arguments) != len(types):
            cause = f"'{call.name}' takes {len(types)} arguments, not {len(call.arguments)}"
            raise error(Code.WRONG_ARITY, call.place, cause)
        arguments = tuple(
            self.typed(part, (self.natural(part) or NUMBER) if type_ == WHATEVER else type_)
            for part, type_ in zip(call.arguments, types, strict=True)
        )
        return Call(call.name, arguments, call.place, result, self.functors.get(call.name))


def _common(types: Sequence[str]) -> str:
    for leading in (TIME, DURATION, OPEN if SYMBOL in types else FLOAT):
        if leading and leading in types:
            return leading
    return next(filter(None, types), OPEN)


def _fit(term: Term, found: str, wanted: str) -> int:
    """2 if a term of the type `found` is as wanted, 1 if it can be taken for that, or else 0."""
    if wanted in (found, WHATEVER):
        return 2
    if isinstance(term, Constant) and found == SYMBOL and wanted in TEMPORAL:
        return ("P" in term.value[:2].upper()) == (wanted == DURATION)
    return (not found and wanted in NUMERIC) or (found in INTEGERS and wanted == FLOAT)


def _mismatch(term: Term, found: str, wanted: str) -> KosumiError:
    name = "this value" if show(term).startswith("$") else f"'{show(term)}'"
    cause, hint = f"{name} is a {found}, where a {wanted} is needed", ""
    if found == DURATION and wanted in NUMERIC:
        hint = "divide it by a unit, such as hours(1)"
    elif found in NUMERIC and wanted == DURATION:
        hint = "give it a unit, such as hours(…)"
    elif wanted == SYMBOL or found == SYMBOL or (found in NUMERIC and wanted in NUMERIC):
        hint = f"convert it with to_{wanted.replace(SYMBOL, 'string')}(…)"
    return error(Code.WRONG_TYPE, term.place, cause, "" if isinstance(wanted, Compound) else hint)
