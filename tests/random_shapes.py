"""Seeded random programs of odd shapes, with a naive evaluator that shares no code with the kernel.

A term is its text and a function of the variables' values. A condition is its text and a function
that, given those values and the relations' rows, yields each way to go on.
"""

import itertools
import math
import operator
import re
import statistics
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

NAN = math.nan  # Always this one object, so that rows with it are equal.
TYPES = """.type Pair = [n: number, s: symbol]
.type Shape = Dot {} | Line {n: number} | Box {f: float, pair: Pair}
.type Level <: number
.lattice Level<> { Bottom -> 0, Lub -> max(_, _) }
"""
VALUES = {
    "number": [0, 1, 2, 3, -1, 64, 2**63 - 1, -(2**63), 1 - 2**63],
    "unsigned": [0, 1, 2, 3, 2**63, 2**64 - 1],
    "float": [0.0, 1.0, 2.5, -1.5, 1e308, -5e-324, math.inf, -math.inf, NAN],
    "symbol": ["a", "b", "ab", "", "é", "12", "Z", "a long symbol, of many bytes"],
    "degree": [1.0, 0.5, 0.25, 0.75, 0.0],
    "Pair": [(0, "a"), (1, "b"), None, (1, "a"), (-(2**63), "")],
    "Shape": [("Dot",), ("Line", 1), ("Line", 0), ("Box", 1.0, (0, "a")), ("Box", 0.0, None)],
}
NUMERIC, ORDERED = ("number", "unsigned", "float"), ("number", "unsigned", "float", "symbol")
FIELDS = {"Pair": {"": ("number", "symbol")}}
FIELDS["Shape"] = {"Dot": (), "Line": ("number",), "Box": ("float", "Pair")}
COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COMPARE |= {"=": operator.eq, "!=": operator.ne}


class NoValueError(Exception):
    pass


class Relation(NamedTuple):
    name: str
    types: tuple
    kind: str = ""


def plain(type_):
    return {"degree": "float", "Level<>": "number"}.get(type_, type_.removesuffix("?"))


def held(type_, value):
    """As a column of the type holds it."""
    if type_ == "float":
        return NAN if value != value else value + 0.0
    if type_ in ("number", "unsigned"):
        return value % 2**64 if type_ == "unsigned" else (value + 2**63) % 2**64 - 2**63
    return value


def constructed(branch, parts):
    return f"${branch}({', '.join(parts)})" if branch else f"[{', '.join(parts)}]"


def spell(type_, value):
    """None if no literal has the value."""
    if value is None:
        return "missing" if type_.endswith("?") else "nil"
    if (type_ := plain(type_)) in FIELDS:
        branch, parts = ("", value) if type_ == "Pair" else (value[0], value[1:])
        return constructed(branch, map(spell, FIELDS[type_][branch], parts))
    if type_ == "float":
        return f"{value:.2f}" if abs(value) < 9 and value % 0.25 == 0 else None
    return f'"{value}"' if type_ == "symbol" else f"{value}{'u' * (type_ == 'unsigned')}"


def random_value(choose, type_):
    if type_.endswith("?") and choose.random() < 0.3:
        return None
    pool = VALUES.get(type_) or VALUES[plain(type_)]
    value = choose.choice(pool if choose.random() < 0.3 else pool[:3])
    return None if value is NAN and type_ == "float?" else value  # As it would be taken in.


def _utf8(text):
    return text.encode("utf-8", "surrogateescape")


def _order(value):
    """What a choice domain sorts by."""
    if isinstance(value, tuple):
        return 1, [*map(_order, value)]
    return (2,) if value is NAN else (1, _utf8(value) if isinstance(value, str) else value)


def _exact_sum(values, divisor=1):
    if not all(map(math.isfinite, values)):
        return sum(value for value in values if not math.isfinite(value))
    total = sum(map(Fraction, values)) / Fraction(divisor)
    return float(total) if abs(total) < 2**1024 - 2**970 else math.inf * (1 if total > 0 else -1)


def _extreme(best):
    return lambda values: best([value for value in values if value == value] or values)


def _divided(a, b):
    return abs(a) // b * (1 if a >= 0 else -1)


_INTEGER_FUNCTORS = [
    ("({} + {})", "..", operator.add),
    ("({} - {})", "..", operator.sub),
    ("({} * {})", "..", operator.mul),
    ("({} / 2)", ".", lambda a: _divided(a, 2)),
    ("({} % 3)", ".", lambda a: a - 3 * _divided(a, 3)),
    ("({} bxor {})", "..", operator.xor),
    ("max({}, {})", "..", max),
]
_ARGUMENTS = {"n": "number", "u": "unsigned", "s": "symbol"}
FUNCTORS = {
    "unsigned": _INTEGER_FUNCTORS,
    "number": [*_INTEGER_FUNCTORS, ("strlen({})", "s", lambda text: len(_utf8(text)))],
    "float": [*_INTEGER_FUNCTORS[:3], ("(-{})", ".", operator.neg), ("to_float({})", "u", float)],
    "symbol": [
        (
            "cat({}, {})",
            "..",
            lambda *parts: _utf8("".join(parts)).decode(errors="surrogateescape"),
        ),
        ("substr({}, 1, 2)", ".", lambda text: _utf8(text)[1:3].decode(errors="surrogateescape")),
        ("to_string({})", "n", str),
        ("to_string({})", "u", str),
        ("min({}, {})", "..", lambda *both: min(both, key=_utf8)),
        ("upper({})", ".", str.upper),
    ],
    "Pair": [("[{}, {}]", "ns", lambda *fields: fields)],
    "Shape": [("$Line({})", "n", lambda n: ("Line", n))],
}


class _Rule:
    """`bound` has each variable's type. Those in `rising` are degrees of the rule's recursion."""

    def __init__(self, choose, lower):
        self.choose, self.lower, self.numbers = choose, lower, itertools.count()
        self.bound, self.rising = {}, []

    def fresh(self, type_):
        self.bound[name := f"v{next(self.numbers)}"] = type_
        return name

    def known(self, type_):
        return [name for name, its in self.bound.items() if plain(its) == plain(type_)]

    def variable(self, name):
        may_be_missing = self.bound[name].endswith("?")

        def value(env):
            if may_be_missing and env[name] is None:
                raise NoValueError
            return env[name]

        return name, value

    def constant(self, type_):
        while not spell(type_, value := random_value(self.choose, type_)):
            pass
        return spell(type_, value), lambda env: value

    def term(self, type_, depth=1):
        """Its text says its type only if it has a variable."""
        choose, type_ = self.choose, plain(type_)
        if depth and choose.random() < 0.4:
            text, takes, function = choose.choice(FUNCTORS[type_])
            types = [_ARGUMENTS.get(letter, type_) for letter in takes]
            if self.known(types[0]):
                parts = [self.variable(choose.choice(self.known(types[0])))]
                parts += [self.term(one, depth - 1) for one in types[1:]]
                return text.format(*(part[0] for part in parts)), lambda env: held(
                    type_, function(*(part[1](env) for part in parts))
                )
        if self.known(type_) and choose.random() < 0.85:
            return self.variable(choose.choice(self.known(type_)))
        return self.constant(type_)

    def pattern(self, type_, may_bind=True):
        """Its text, and a function that says whether a value fits, and notes what it binds."""
        choose, chance = self.choose, self.choose.random()
        if chance < 0.15:
            return "_", lambda env, value: True
        if chance < 0.22 or ((chance < 0.55 or not may_bind) and self.known(type_)):
            is_variable = chance >= 0.22
            text, known = (
                self.variable(choose.choice(self.known(type_)))
                if is_variable
                else self.constant(type_)
            )
            return text, lambda env, value: (known(env),) == (value,)
        if not may_bind:
            return "_", lambda env, value: True
        if type_ in FIELDS and chance > 0.8:
            branch, fields = choose.choice([*FIELDS[type_].items()])
            parts = [*map(self.pattern, fields)]

            def fits(env, value):
                if value is None or (branch and value[0] != branch):
                    return False
                return all(p[1](env, v) for p, v in zip(parts, value[bool(branch) :], strict=True))

            return constructed(branch, (part[0] for part in parts)), fits
        name = self.fresh(type_)
        return name, lambda env, value: env.update({name: value}) or True

    def atom(self, relation, is_recursive=False, negated=False):
        rises = is_recursive and relation.types[-1:] == ("degree",)
        parts = [
            self.pattern(t, not negated) for t in relation.types[: len(relation.types) - rises]
        ]
        if rises:
            self.rising.append(name := f"d{next(self.numbers)}")
            parts.append((name, lambda env, value: env.update({name: value}) or True))

        def matches(env, rows):
            for row in rows[relation.name]:
                own = dict(env)
                with suppress(NoValueError):
                    if all(part[1](own, value) for part, value in zip(parts, row, strict=True)):
                        yield own

        text = f"{relation.name}({', '.join(part[0] for part in parts)})"
        if negated:
            return f"!{text}", lambda env, rows: [env] * all(False for _ in matches(env, rows))
        return text, matches

    def test(self):
        choose = self.choose
        name = choose.choice([*self.bound])
        type_, left = plain(self.bound[name]), self.variable(name)[1]
        if self.bound[name].endswith("?") and choose.random() < 0.5:
            wanted = choose.random() < 0.5
            text = f"{'!' * (not wanted)}missing({name})"
            return text, lambda env, _: [env] * ((env[name] is None) == wanted)
        text, right = self.term(type_)
        if type_ == "symbol" and choose.random() < 0.3:
            return (
                f"contains({text}, {name})",
                lambda env, _: [env] * (_utf8(right(env)) in _utf8(left(env))),
            )
        sign = choose.choice([*COMPARE] if type_ in ORDERED else ["=", "!="])
        key = _utf8 if type_ == "symbol" else lambda value: value
        if sign == "=" and text in self.bound:  # Two variables join, also on NaN.
            return f"{name} = {text}", lambda env, _: [env] * (left(env) in [right(env)])
        return (
            f"{name} {sign} {text}",
            lambda env, _: [env] * COMPARE[sign](key(left(env)), key(right(env))),
        )

    def aggregate(self):
        choose, outside = self.choose, dict(self.bound)
        body = [self.atom(choose.choice(self.lower)) for _ in range(choose.choice([1, 1, 2]))]
        own = [name for name in self.bound if name not in outside]
        if own and choose.random() < 0.4:
            body.append(self.test())
        if choose.random() < 0.15:
            body.append(self.atom(choose.choice(self.lower), negated=True))
        inside = f"{{ {', '.join(text for text, _ in body)} }}"
        target = choose.choice([*own, None, None])
        type_ = target and plain(self.bound[target])
        forms = [("count_distinct", "number", lambda values: [len({*values})])]
        if type_ in NUMERIC:
            total = _exact_sum if type_ == "float" else sum
            forms += [("sum", type_, lambda values: [total(values)])] * 2
            forms += [("min", type_, lambda v: v and [_extreme(min)(v)])] * 2
            forms += [("max", type_, lambda v: v and [_extreme(max)(v)])] * 2
            forms += [("top(2)", type_, lambda v: sorted(x for x in v if x == x)[-2:])]
        if type_ == "float":
            forms += [("mean", type_, lambda v: v and [_exact_sum(v, len(v))])]
        if type_ == "symbol":
            forms += [('join("-")', type_, lambda v: v and ["-".join(sorted(v, key=_utf8))])]
        if target and self.bound[target] == "degree":
            forms += [("median", type_, lambda v: v and [statistics.median(v)])]
        word, result_type, summary = choose.choice(forms) if target else ("count", "number", None)
        has_gaps, self.bound = target and self.bound[target].endswith("?"), outside
        names = re.findall(r"v\d+|[$\[]", inside)
        is_plain = len(body) == 1 and len({*names} - {*"[$"}) == len(names)
        if not target and "_" in inside and not is_plain:
            return "true", lambda env, _: [env]  # There `count` has rules of its own.
        result = self.fresh(result_type)

        def results(env, rows):
            matches = _solve(body, env, rows)
            if not target:
                return [env | {result: len(matches)}]
            values = [one[target] for one in matches if not (has_gaps and one[target] is None)]
            return [env | {result: v} for v in {held(result_type, v) for v in summary(values)}]

        return f"{result} = {word} {target or ''} : {inside}", results

    def extra(self, may_make):
        choose, chance = self.choose, self.choose.random()
        if chance < 0.25:
            return self.atom(choose.choice(self.lower), negated=True)
        if chance < 0.55 and may_make:
            return self.aggregate()
        if chance < 0.6:
            name = self.fresh("number")
            return f'{name} = range(0, 3), {name} != strlen("four")', lambda env, _: [
                env | {name: n} for n in range(3)
            ]
        if chance < 0.7 and self.rising:
            name = choose.choice(self.rising)
            return f"{name} >= 0.5", lambda env, _: [env] * (env[name] >= 0.5)
        return self.test() if self.bound else ("true", lambda env, _: [env])

    def head_term(self, type_, may_make):
        choose = self.choose
        if type_ == "degree":
            names = self.rising + [name for name, its in self.bound.items() if its == "degree"]
            (text, scale), names = self.constant(type_), choose.sample(names, min(len(names), 2))
            if choose.random() < 0.5 and names:
                text = f"min({', '.join([*names, text])})"
                return text, lambda env: min(scale(env), *map(env.get, names))
            text = " * ".join([*names, text])
            return text, lambda env: math.prod([*map(env.get, names), scale(env)])
        text, value = self.term(type_, int(may_make)) if self.known(type_) else self.constant(type_)
        if type_ == "Level<>":
            return f"as({text}, Level)", value
        if type_.endswith("?") and text in self.bound:
            return text, lambda env: env[text]
        return text, value


def _solve(body, env, rows):
    found = [env]
    for _, condition in body:
        found, before = [], found
        for one in before:
            with suppress(NoValueError):
                found += condition(one, rows)
        if len(found) > 3000:
            raise OverflowError("too large to be worth evaluating naively")
    return found


def _random_rule(choose, relation, lower, recursive):
    """A rule of a recursion makes no new values, so that it ends."""
    rule = _Rule(choose, lower)
    body = [rule.atom(one, is_recursive=True) for one in recursive]
    body += [rule.atom(choose.choice(lower)) for _ in range(choose.choice([0, 1, 1, 1, 2, 2]))]
    body += [rule.extra(not recursive) for _ in range(choose.choice([0, 0, 1, 1, 2]))]
    head = [rule.head_term(type_, not recursive) for type_ in relation.types]
    texts = choose.sample([text for text, _ in body], len(body)) or ["true"]

    def offers(rows):
        for env in _solve(body, {}, rows):
            with suppress(NoValueError):
                yield tuple(value(env) for _, value in head)

    return f"{relation.name}({', '.join(t for t, _ in head)}) :- {', '.join(texts)}.", offers


def _random_relation(choose, name, palette, kinds):
    kind = choose.choice(kinds)
    width = choose.choice([0, 1, 1, 2, 2, 2, 3, 3, 5] * 4 + [40])
    types = choose.choices(palette, k=width)
    if kind == "eqrel":
        types = [plain(palette[0])] * 2
    elif kind in ("least", "greatest"):
        types = [*map(plain, types[:2]), choose.choice(["number", "unsigned"])]
    elif kind == "lattice":
        types = [*types[:2], "Level<>"]
    elif kind == "choice":
        types = [*(plain(t) for t in types[:2] if plain(t) not in FIELDS), "number"]
    if kind not in ("eqrel", "least", "greatest", "lattice") and choose.random() < 0.3:
        types = [*types[: choose.choice([0, 1, 2, 2]) + (kind == "choice")], "degree"]
    return Relation(name, tuple(types), kind)


def _declaration(relation):
    name, types, kind = relation
    columns = ", ".join(f"c{i}: {type_}" for i, type_ in enumerate(types))
    if kind in ("least", "greatest"):
        key, sign = "".join(f"k{i}, " for i in range(len(types) - 1)), "<>"[kind == "greatest"]
        return f".decl {name}({columns})\n{name}({key}x) <= {name}({key}y) :- y {sign} x."
    qualifier = {"choice": "choice-domain c0", "lattice": ""}.get(kind, kind)
    return f".decl {name}({columns}) {qualifier}"


def _admit(relation, rows, offers):
    """The relation's rows once it has been offered these."""
    _, types, kind = relation
    is_graded = types[-1:] == ("degree",)
    if kind == "eqrel":
        classes = []
        for pair in rows | offers:
            met = [one for one in classes if one & {*pair}]
            classes = [one for one in classes if one not in met] + [{*pair}.union(*met)]
        return {pair for one in classes for pair in itertools.product(one, one)}
    if kind == "choice":
        chosen = {row[:1]: row[: len(row) - is_graded] for row in rows}
        ranked = sorted(offers, key=lambda row: (-row[-1] if is_graded else 0, _order(row)))
        keys = ((row, row[: len(row) - is_graded]) for row in ranked)
        offers = {row for row, key in keys if chosen.setdefault(row[:1], key) == key}
    if is_graded or kind in ("least", "greatest", "lattice"):
        ranked = sorted(rows | offers, key=lambda row: row[-1], reverse=kind == "least")
        return {*{row[:-1]: row for row in ranked}.values()}
    return rows | offers


KINDS = ["", "", "", "magic", "magic", "as_written", "in_order"]
KINDS += ["eqrel", "choice", "least", "greatest", "lattice"]


class RandomProgram:
    def __init__(self, choose, kinds=KINDS, levels=4):
        self._choose, self._strata = choose, []
        palette = choose.sample([*NUMERIC, "symbol", *FIELDS, "number?", "float?", "symbol?"], 2)
        palette += [plain(palette[0])]
        self.inputs = [_random_relation(choose, f"e{i}", palette, [""]) for i in range(3)]
        self.relations, lines = [*self.inputs], []
        for level in range(levels):
            names = [f"r{level}{letter}" for letter in choose.choice(["a", "a", "ab"])]
            own, first, later = [_random_relation(choose, n, palette, kinds) for n in names], [], []
            for relation, other in zip(own, own[::-1], strict=True):
                for _ in range(choose.choice([1, 2])):
                    first.append((relation, *_random_rule(choose, relation, self.relations, [])))
                for i in range(choose.choice([0, 1, 2]) or relation is not other):
                    atoms = [other] + [relation] * (i and choose.random() < 0.5)
                    later.append((relation, *_random_rule(choose, relation, self.relations, atoms)))
            self._strata.append((own, first, later))
            self.relations = self.relations + own
            lines += [text for _, text, _ in first + later]
        self.text = "\n".join([TYPES, *map(_declaration, self.relations), *lines, ""])

    def random_row(self, relation):
        return tuple(random_value(self._choose, type_) for type_ in relation.types)

    def random_facts(self, count):
        """Pairs of a name and a row. A few are for relations that have rules too."""
        takers = self._choose.choices(self.inputs * 9 + self.relations, k=count)
        return [(relation.name, self.random_row(relation)) for relation in takers]

    def model(self, facts):
        rows = {
            one.name: _admit(one, set(), {row for name, row in facts if name == one.name})
            for one in self.relations
        }
        for _, first, later in self._strata:
            rules, before = first, None
            while rows != before or rules is first:
                before, rules = dict(rows), later if before else first
                for relation, _, offers in rules:
                    rows[relation.name] = _admit(relation, rows[relation.name], {*offers(before)})
        return rows


def canonical(value):
    """A row from the kernel, as the naive evaluator would hold it."""
    if isinstance(value, tuple):
        return tuple(map(canonical, value))
    return NAN if value != value else value
