"""Substituting in rules of the kernel's normal form, and working out their terms.

All terms of a learned rule have one place, `NOWHERE`, so that equal terms compare equal.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from kosumi.base.errors import Place
from kosumi.kernel.inspect import rules as kernel
from kosumi.kernel.inspect.numbers import apply
from kosumi.kernel.inspect.rules import Atom, Condition, Rule, with_terms
from kosumi.kernel.inspect.text import Call, Constant, Term, Value, Variable, tree, variables

NOWHERE = Place("<learned rule>")
PLACEHOLDER = re.compile(r"\{([\w?~#$]+)(:\+?\.[0-9][f%])?\}")


def variable(name: str) -> Variable:
    return Variable(name, NOWHERE)


def constant(value: Value, type_: str) -> Constant:
    return Constant(value, type_, NOWHERE)


def rewritten(term: Term, new: Callable[[str], Term]) -> Term:
    """The term with `new(name)` for each named variable."""
    if isinstance(term, Variable):
        return variable(tree.WILDCARD) if term.name == tree.WILDCARD else new(term.name)
    if isinstance(term, Constant):
        return constant(term.value, term.type)
    assert isinstance(term, Call)
    arguments = tuple(rewritten(part, new) for part in term.arguments)
    return Call(term.name, arguments, NOWHERE, term.type, term.functor)


def substituted(rule: Rule, values: Mapping[str, Term]) -> Rule:
    """The rule, its sentence too, with these terms for these variables."""

    def change(term: Term) -> Term:
        return rewritten(term, lambda name: values.get(name) or variable(name))

    def fill(found: re.Match[str]) -> str:
        term = values.get(found[1])
        if term is None:
            return found[0]
        if isinstance(term, Variable):
            return f"{{{term.name}{found[2] or ''}}}"
        if isinstance(term, Constant) and found[2] and term.type != tree.SYMBOL:
            return format(term.value, found[2][1:])
        # Printing drops what follows a `#`, which a placeholder needs.
        slots = rewritten(term, lambda name: variable(f"{{{name}}}".replace("#", "\0")))
        text = kernel.show(slots).replace("\0", "#")
        return text[1:-1] if isinstance(term, Constant) and term.type == tree.SYMBOL else text

    body = [with_terms(c, change) if kernel.mentioned(c) & values.keys() else c for c in rule.body]
    return replace(
        rule,
        head=tuple(map(change, rule.head)),
        body=tuple(body),
        sentence=PLACEHOLDER.sub(fill, rule.sentence),
    )


def unchecked(term: Term) -> Term:
    """A term of a head, without the check that a degree is within 0 and 1."""
    return term.arguments[0] if isinstance(term, Call) and term.name == kernel.AS_DEGREE else term


def all_terms(body: Sequence[Condition]) -> Iterator[Term]:
    return (term for c in kernel.nested(body) for term in kernel.terms_of(c))


def uses(rule: Rule) -> Counter[str]:
    return Counter(v.name for v in variables(*rule.head, *all_terms(rule.body)))


def may_fail(c: Condition) -> bool:
    """Whether some values make the condition an error, so that it must wait for its guards."""
    inside = list(kernel.nested([c]))
    computes = any(isinstance(one, Atom) and one.relation.compute for one in inside)
    return computes or any(map(kernel.is_partial, all_terms([c])))


def value_of(term: Term, values: Mapping[str, Value], types: Mapping[str, str]) -> Value | None:
    """As the kernel computes it, to the last bit. None for an error, or a functor on symbols."""
    if isinstance(term, Variable):
        return values.get(term.name)
    if isinstance(term, Constant):
        return term.value
    assert isinstance(term, Call)
    kinds = [kernel.type_of(part, types) for part in term.arguments]
    if term.functor or tree.SYMBOL in (*kinds, term.type):
        return None
    arguments = [value_of(part, values, types) for part in term.arguments]
    if None in arguments:
        return None
    if term.name == kernel.AS_DEGREE:
        return arguments[0]
    return apply(term, kinds[0], [a for a in arguments if a is not None])
