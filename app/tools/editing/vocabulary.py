"""A line about each word of the rule language, and about a relation, for hovers and completions."""

from kosumi.kernel.fuzzy.names import POINTWISE_HEDGES, T_CONORMS, T_NORMS
from kosumi.kernel.inspect.rules import Relation

PRIMITIVES = {
    "symbol": "Text.",
    "number": "A signed integer of 64 bits.",
    "unsigned": "An unsigned integer of 64 bits.",
    "float": "A floating-point number of 64 bits.",
    "degree": "A float from 0 to 1, in the last column. Each key keeps its greatest.",
}
FUNCTORS = {
    **{name.lower(): "A t-norm of two or more degrees." for name in T_NORMS},
    **{name.lower(): "A t-conorm of two or more degrees." for name in T_CONORMS},
    **dict.fromkeys(POINTWISE_HEDGES, "A hedge, of one degree."),
    "min": "`min(a, b, …)` is the least; so is `min x : { body }`, over all matches.",
    "max": "`max(a, b, …)` is the greatest; so is `max x : { body }`, over all matches.",
    "count": "`count : { body }` is the number of matches.",
    "sum": "`sum x : { body }` adds up x over the matches.",
    "mean": "`mean x : { body }` has no value if nothing matches.",
    "abs": "The absolute value.",
    "sqrt": "The square root.",
    "exp": "e to this power.",
    "log": "The natural logarithm.",
    "cat": "`cat(a, …)` joins symbols.",
    "strlen": "The length of a symbol, in bytes.",
    "substr": "`substr(symbol, start, length)` counts bytes from 0.",
    "to_string": "The value as a symbol. A float gets six decimals.",
    **{
        f"to_{type_}": f"The value, or a symbol's leading numeral, as the type {type_}."
        for type_ in ("number", "unsigned", "float")
    },
    "range": "`range(a, b)` or `range(a, b, step)`: each value from a up to, and without, b.",
    "as": "`as(x, Type)` relabels a variable's type.",
    "contains": "`contains(part, whole)` holds if the one symbol lies in the other.",
    "match": "`match(pattern, text)` holds if the pattern matches all of the text.",
}
TEST_WORDS = {
    "test": '`test("name") :- given(facts…), expected, !unexpected.`',
    "given": "The facts that this test adds.",
    "about": "`about(value, tolerance)` stands for any number that close.",
}
BUILTINS = PRIMITIVES | FUNCTORS | TEST_WORDS
DIRECTIVES = {
    ".decl": "Declares a relation: `.decl name(column: type, …)`.",
    ".type": "A subtype `T <: U`, an alias `T = U` or a union `T = U | V`.",
    ".input": "Reads a relation from its facts file.",
    ".output": "Writes a relation to its CSV file.",
    ".printsize": "Prints a relation's number of rows.",
    ".include": "Reads another rule file.",
    ".import": 'Gives a fuzzy system or an ontology as relations: `.import "file" as name`.',
    ".functor": "Declares a Python function, called as `@name(…)`.",
    ".pragma": 'With "magic-transform", marks the listed relations `magic`.',
}
QUALIFIERS = {
    "as_written": "Its rules run their conditions in the written order.",
    "in_order": "Its rules are tried in order, and skip a key that has the most they could give.",
    "eqrel": "It is kept reflexive, symmetric and transitive.",
    "inline": "Its rules are substituted where it is used.",
    "magic": "It is derived only for the keys that are asked for.",
    "no_magic": "It is derived whole.",
}


def columns_of(relation: Relation) -> list[str]:
    types = relation.declared_types or relation.types
    return [f"{name}: {type_}" for name, type_ in zip(relation.columns, types, strict=True)]


def signature(relation: Relation) -> str:
    return f"{relation.name}({', '.join(columns_of(relation))})"
