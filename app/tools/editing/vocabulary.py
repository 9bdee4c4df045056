"""A line about each word of the rule language, and about a relation, for hovers and completions."""

from kosumi.kernel.fuzzy.names import POINTWISE_HEDGES, T_CONORMS, T_NORMS
from kosumi.kernel.inspect.rules import Relation

PRIMITIVES = {
    "symbol": "Text.",
    "number": "A signed integer of 64 bits.",
    "unsigned": "An unsigned integer of 64 bits.",
    "float": "A floating-point number of 64 bits.",
    "degree": "A float from 0 to 1, in the last column. Each key keeps its greatest.",
    "time": "An instant, read from ISO 8601 and printed in it.",
    "duration": "A length of time, such as the difference of two times.",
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
    "to_string": "The value as a symbol. A float gets six decimals, or as many as follow it.",
    **{
        f"to_{type_}": f"The value, or a symbol's leading numeral, as the type {type_}."
        for type_ in ("number", "unsigned", "float")
    },
    "range": "`range(a, b)` or `range(a, b, step)`: each value from a up to, and without, b.",
    "as": "`as(x, Type)` relabels a variable's type.",
    "contains": "`contains(part, whole)` holds if the one symbol lies in the other.",
    "match": "`match(pattern, text)` holds if the pattern matches all of the text.",
    "starts_with": "`starts_with(symbol, start)` holds if it does.",
    "ends_with": "`ends_with(symbol, end)` holds if it does.",
    "missing": "`missing(x)` holds if x, from a `T?` column, has no value.",
    "coalesce": "`coalesce(x, …)` is the first that is not missing.",
    "median": "`median x : { body }` is the middle value of the matches.",
    "percentile": "`percentile(90) x : { body }` is the value that 90% of the matches are below.",
    "top": "`top(3) x : { body }` gives each of the three greatest.",
    "bottom": "`bottom(3) x : { body }` gives each of the three least.",
    "join": '`join(", ") x : { body }` joins the symbols of the matches.',
    "stddev": "`stddev x : { body }` is the standard deviation.",
    "count_distinct": "`count_distinct x : { body }` is the number of different values.",
    "nil": "The record that has no fields, of any record type.",
    "ord": "The number that stands for a value in this run.",
    "autoinc": "`autoinc()` is a new number for each match.",
    "recursive_iteration_cnt": "The iteration of the recursion, from 0.",
    "floor": "The whole number at or below.",
    "ceil": "The whole number at or above.",
    "round": "`round(x)` or `round(x, decimals)`. A half goes away from zero.",
    "sign": "-1, 0 or 1.",
    **{f"log{base}": f"The logarithm to the base {base}." for base in (2, 10)},
    **dict.fromkeys(("sin", "cos", "tan"), "Of an angle in radians."),
    **dict.fromkeys(("asin", "acos", "atan"), "The angle, in radians."),
    "atan2": "`atan2(y, x)` is the angle of the point, in radians.",
    **{case: f"The symbol in {case} case." for case in ("lower", "upper")},
    "trim": "The symbol without the white space around it.",
    "length": "The length of a symbol, in characters.",
    "left": "`left(symbol, n)` is its first n characters.",
    "right": "`right(symbol, n)` is its last n characters.",
    "replace": "`replace(symbol, old, new)` replaces each occurrence.",
    "split": "`split(symbol, separator)` gives each part; with a third argument that part, from 0.",
    "count_parts": "`count_parts(symbol, separator)` is how many parts `split` gives.",
    "index_of": "`index_of(symbol, part)` is where the part starts, in bytes.",
    **{
        unit: f"`{unit}(n)` is a duration."
        for unit in ("weeks", "days", "hours", "minutes", "seconds")
    },
    **{
        part: f"`{part}(time)` or `{part}(time, zone)`."
        for part in ("year", "quarter", "month", "week", "day", "day_of_year", "hour", "minute")
    },
    "second": "`second(time)` is the second of its minute.",
    "weekday": "`weekday(time)` or `weekday(time, zone)`, where Monday is 1.",
    "truncate": '`truncate(time, "month")` is the start of its month. A zone may follow.',
    "add_days": "`add_days(time, n)` goes by the calendar. A zone may follow.",
    "add_months": "`add_months(time, n)` goes by the calendar. A zone may follow.",
    "date": "`date(year, month, day)` is the start of that day. A zone may follow.",
    "to_time": "`to_time(symbol)` reads a time. A format and a zone may follow.",
    "to_duration": "`to_duration(symbol)` reads a duration.",
    "format_time": "`format_time(time, format)` is a symbol. A zone may follow.",
}
TEST_WORDS = {
    "test": '`test("name") :- given(facts…), expected, !unexpected.`',
    "given": "The facts that this test adds.",
    "about": "`about(value, tolerance)` stands for any number that close.",
}
CONDITIONS = ("starts_with", "ends_with", "missing")  # Unless a relation has the name.
BUILTINS = PRIMITIVES | FUNCTORS | TEST_WORDS
DIRECTIVES = {
    ".decl": "Declares a relation: `.decl name(column: type, …)`.",
    ".type": "`T <: U`, `T = U | V`, a record `T = [x: U]` or branches `T = A {x: U} | B {}`.",
    ".lattice": "Gives a type its operators: `.lattice T<> { Bottom -> …, Lub -> @f(_, _) }`.",
    ".comp": "Declares a component: `.comp Name<T> : Base { … }`.",
    ".init": "Makes an instance of a component: `.init name = Name<number>`.",
    ".override": "In a component, drops the rules that its bases have for a relation.",
    ".limitsize": "Stops a recursion once a relation has so many rows: `.limitsize r(n=1000)`.",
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
    "overridable": "A component that inherits it may replace its rules.",
    "choice-domain": "No two rows agree on the columns that follow.",
}


def columns_of(relation: Relation) -> list[str]:
    types = relation.declared_types or relation.types
    return [f"{name}: {type_}" for name, type_ in zip(relation.columns, types, strict=True)]


def signature(relation: Relation) -> str:
    return f"{relation.name}({', '.join(columns_of(relation))})"
