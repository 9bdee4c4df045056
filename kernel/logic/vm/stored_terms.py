"""The symbols and records that a rule makes only for its head, so that `drafts.py` will do."""

from collections.abc import Mapping
from typing import TypeGuard

from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.column_types import Compound, present
from kosumi.kernel.logic.syntax.tree import SYMBOL, Call, Term, Variable, names
from kosumi.kernel.logic.vm import text

_EQUAL = ("=", rules.SAME)


def makes_value(term: Term, types: Mapping[str, str]) -> TypeGuard[Call]:
    """Whether it makes a symbol or a record in compiled code, or passes one on as a `T?`."""
    if not isinstance(term, Call) or term.functor or not term.arguments:
        return False
    if term.name == rules.SOME:
        return present(term.type) == SYMBOL or isinstance(present(term.type), Compound)
    if isinstance(term.type, Compound):
        return term.name in term.type.constructors
    if term.type != SYMBOL or term.name == rules.CAST:
        return False
    first = rules.type_of(term.arguments[0], types)
    return text.FUNCTIONS.get((term.name, first), 0) >= text.SUBSTR


def only_stored(rule: rules.Rule) -> set[str]:
    """The variables that stand for such a value, and go only into the head or another such."""

    def read_in(term: Term) -> set[str]:
        if makes_value(term, rule.types):
            return set[str]().union(*map(read_in, term.arguments))
        return set() if isinstance(term, Variable) else names(term)

    sources: dict[str, Term] = {}
    read = set[str]().union(*map(read_in, rule.head))
    for c in rule.body:
        sides = (c.left, c.right) if isinstance(c, rules.Test) and c.operator in _EQUAL else ()
        for target, source in zip(sides, sides[::-1], strict=True):
            if isinstance(target, Variable) and makes_value(source, rule.types):
                read |= rules.mentioned(c) if target.name in sources else read_in(source)
                sources.setdefault(target.name, source)
                break
        else:
            read |= rules.mentioned(c)
    while lost := read & sources.keys():
        read |= names(*map(sources.pop, lost))
    return {*sources}
