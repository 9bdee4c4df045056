"""Seeded rule text that uses all of the grammar, spaced and commented in every way."""

NAMES = ["x", "y", "_", "d", "long_variable_name", "?v", "größe", "a.b"]
NAMES += ["true", "count", "sum", "min", "mean", "input", "as"]
CONSTANTS = ["0", "7", "2.50", '"a"', '"// /* \\" \\\\"', '"碁😀"', '""']
RARE_CONSTANTS = ["0x1F", "0b11", "42u", "10.0.0.1"]
OPERATORS = [*"+-*/%^+-*", "band", "bor", "bxor", "land", "lor", "lxor", "bshl", "bshr", "bshru"]
DIRECTIVES = [
    ".decl a , b ( x : number , d : degree ) inline btree",
    ".decl c ( )",
    ".type T <: symbol",
    ".type U = T | V",
    ".type V = T",
    ".input a",
    '.input a , b ( IO = file , delimiter = "," )',
    ".output a",
    ".printsize a",
    '.include "other.dl"',
    '.import "tip.fml" as tip',
    ".functor f ( x : number ) : symbol stateful",
    '.pragma "magic-transform" "*"',
    ".plan 0 : ( 1 , 2 )",
]
REMARKS = [" // note\n", "\n// above\n", " /* in */ ", "/* two\n lines */", "\n\n\n", "\t", "\n"]


def _joined(separator, parts):
    return [token for part in parts for token in (separator, *part)][1:]


def _atom(choose, depth):
    arguments = [_value(choose, depth - 1) for _ in range(choose.randrange(4))]
    name = choose.choice(["p", "q", "tip.food", "rather_long_relation_name"])
    return [name, "(", *_joined(",", arguments), ")"]


def _value(choose, depth):
    kind = choose.randrange(14 if depth > 0 else 6)
    if kind < 4:
        return [choose.choice(NAMES if choose.random() < 0.1 else NAMES[:8])]
    if kind < 6:
        return [choose.choice(RARE_CONSTANTS if choose.random() < 0.03 else CONSTANTS)]
    if kind < 9:
        return [*_value(choose, depth - 1), choose.choice(OPERATORS), *_value(choose, depth - 1)]
    if kind == 9:
        return [choose.choice(["-"] * 20 + ["bnot", "lnot"]), *_value(choose, depth - 1)]
    if kind == 10:
        return ["(", *_value(choose, depth - 1), ")"]
    if kind < 13:
        return [choose.choice(["min", "max", "cat"] * 9 + ["@f"]), *_atom(choose, depth)[1:]]
    fold = choose.choice([["count"], ["sum", "x"], ["max", "(", "x", ")"], ["mean", "x", "*", "2"]])
    matches = choose.choice([_atom(choose, 0), ["{", *_body(choose, depth - 1), "}"]])
    return [*fold, ":", *matches]


def _condition(choose, depth):
    kind = choose.randrange(7 if depth > 0 else 6)
    if kind < 4:
        return ["!"] * (kind == 0) + _atom(choose, depth)
    if kind < 6:
        comparison = choose.choice(["=", "!=", "<", "<=", ">", ">="])
        return [*_value(choose, depth), comparison, *_value(choose, depth)]
    return ["(", *_body(choose, depth - 1), ")"]


def _body(choose, depth):
    conditions = [_condition(choose, depth) for _ in range(choose.randint(1, 4))]
    return [token for part in conditions for token in (choose.choice(",,,;"), *part)][1:]


def statement(choose):
    """As tokens."""
    if choose.random() < 0.3:
        return choose.choice(DIRECTIVES).split()
    heads = _joined(",", [_atom(choose, 2) for _ in range(choose.choice([1, 1, 1, 2]))])
    return [*heads, *([":-", *_body(choose, 2)] if choose.random() < 0.8 else []), "."]


def spaced(choose, tokens, remarks=0.05):
    text = ""
    for token in tokens:
        may_touch = text[-1:] in "(,;{" or token in ("(", ")", ",", ";", "}", ".")
        gap = choose.choice(["", " "]) if may_touch else " "
        text += (" " + choose.choice(REMARKS) if choose.random() < remarks else gap) + token
    return text.lstrip()


def rule_text(choose, remarks=0.05):
    """Nearly always free of syntax errors: a keyword used as a variable may make one."""
    between = ["\n", "\n", "\n\n", " ", "\n/// Says {x}.\n", "\n/// One,\n  /// two.\n", *REMARKS]
    return "".join(
        spaced(choose, statement(choose), remarks)
        + " " * choose.randrange(2)
        + choose.choice(between)
        for _ in range(choose.randint(1, 4))
    ).replace("./*", ". /*")
