"""The rules that the learner can regress through, simplify and print. Any other is operational."""

from kosumi.kernel.inspect import rules as kernel
from kosumi.kernel.inspect.rules import ANY, Aggregate, Nullable, Rule
from kosumi.kernel.inspect.text import Call, Term, Variable, tree

# Each has a value or stops the run, and has the type that its text shows.
_FUNCTORS = {*kernel.UNIFORM, *kernel.SYMBOL_TESTS, kernel.PROMOTE, kernel.AS_DEGREE}
_FUNCTORS |= {"strlen", "substr", "to_number", "to_unsigned", "to_float"}


def obstacle(rule: Rule) -> str:
    """What the learner cannot see through in the rule, or "". A record or a time may pass through
    in a variable, but not be made, taken apart or computed with."""
    if any(isinstance(type_, Nullable) for type_ in (*rule.types.values(), *rule.relation.types)):
        return "a value that may be missing"
    for c in kernel.nested(rule.body):
        if isinstance(c, Aggregate) and c.name not in tree.AGGREGATES:
            return f"'{c.name}'"
    return next((f"'{kernel.show(t)}'" for t in kernel.terms_in(rule) if _is_opaque(t, rule)), "")


def _is_opaque(term: Term, rule: Rule) -> bool:
    if isinstance(term, Variable):
        return False
    if any(kernel.type_of(one, rule.types) not in ANY for one in (term, *tree.parts(term))):
        return True
    if not isinstance(term, Call) or term.functor:
        return False
    return term.name not in _FUNCTORS and (term.name, len(term.arguments)) != ("to_string", 1)
