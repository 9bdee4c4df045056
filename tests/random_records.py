"""Seeded random programs with records, data types and casts, which Soufflé takes too.

They read two relations of numbers, `e` and `f`, and declare and output all others.
"""

import itertools

TYPES = """
.type Small <: unsigned
.type Pair = [a: number, b: Small]
.type List = [head: number, tail: List]
.type Chain = List
.type Tree = Leaf {} | One {x: number} | Node {pair: Pair, list: Chain, below: Tree}
"""
FORMS = {
    "Pair": [("[{}, {}]", "number", "Small")] * 3 + [("nil",)],
    "List": [("[{}, {}]", "number", "List")] * 2 + [("nil",)],
    "Tree": [("$Leaf()",), ("$One({})", "number"), ("$Node({}, {}, {})", "Pair", "List", "Tree")],
}
SIMPLEST = {"Pair": "nil", "List": "nil", "Tree": "$Leaf()"}
# The second column counts the steps of a recursion, which bounds it.
LEVELS = [{f"{type_.lower()}{level}": type_ for type_ in FORMS} for level in (1, 2)]
RECORD_RELATIONS = [*LEVELS[0], *LEVELS[1], "total"]


class _Rule:
    def __init__(self, choose):
        self.choose, self.numbers = choose, itertools.count()
        self.bound = {type_: [] for type_ in ("number", "Small", *FORMS)}

    def form(self, type_, part, depth):
        text, *fields = self.choose.choice(FORMS[type_])
        return text.format(*(part(field, depth - 1) for field in fields))

    def pattern(self, type_, depth=2):
        chance = self.choose.random()
        if type_ in FORMS and depth and chance < 0.55:
            return self.form(type_, self.pattern, depth)
        if self.bound[type_] and chance > 0.85:
            return self.choose.choice(self.bound[type_])
        self.bound[type_].append(f"v{next(self.numbers)}")
        return self.bound[type_][-1]

    def value(self, type_, depth=2):
        if self.bound[type_] and self.choose.random() < (0.45 if depth > 0 else 1):
            return self.choose.choice(self.bound[type_])
        if type_ in FORMS:
            return self.form(type_, self.value, depth) if depth > 0 else SIMPLEST[type_]
        number = self.choose.choice([*self.bound["number"], "1"])
        if type_ == "Small":
            return f"as({number} % 2 - 1, Small)" if number != "1" else "1"
        casts = [f"as({name}, number)" for name in self.bound["Small"]]
        return self.choose.choice([number, f"({number} + 1) % 3", *casts])


def _random_rule(choose, level, head):
    rule, lower = _Rule(choose), LEVELS[0] if level else {}
    body, steps = [], "0"
    if choose.random() < 0.7 or not lower:
        body.append(f"{choose.choice('ef')}({rule.pattern('number')}, {rule.pattern('number')})")
    if lower and (not body or choose.random() < 0.4):
        name = choose.choice([*lower])
        body.append(f"{name}({rule.pattern(lower[name])}, _)")
    if choose.random() < 0.4:
        name = choose.choice([*LEVELS[level]])
        body.append(f"{name}({rule.pattern(LEVELS[level][name])}, n), n < 1")
        steps = "n + 1"
    type_ = choose.choice([*FORMS])
    if rule.bound[type_] and choose.random() < 0.6:
        variable = choose.choice(rule.bound[type_])
        if choose.random() < 0.5:
            body.append(f"{variable} != {rule.value(type_)}")
        else:
            body.append(f"{variable} = {rule.form(type_, rule.pattern, 1)}")
    if lower and choose.random() < 0.4:
        name = choose.choice([*lower])
        body.append(f"!{name}({rule.value(lower[name])}, _)")
    choose.shuffle(body)
    return f"{head}({rule.value(LEVELS[level][head])}, {steps}) :- {', '.join(body)}."


def random_record_rules(choose):
    lines = [TYPES, ".decl total(a: number, b: number)", f".output {', '.join(RECORD_RELATIONS)}"]
    for level, relations in enumerate(LEVELS):
        lines += [f".decl {name}(x: {type_}, steps: number)" for name, type_ in relations.items()]
        lines += [_random_rule(choose, level, head) for head in [*relations] * 2]
    lines += [
        "total(a, n) :- list1([a, tail], _), n = count : list2(tail, _).",
        "total(-1, n) :- n = sum steps : { tree2(t, steps), t != $Leaf() }.",
    ]
    return "\n".join(lines) + "\n"
