"""Seeded random programs, in our language and in clingo's."""

import clingo

LEVELS = [["e", "f"], ["p", "q"], ["r", "s"], ["t"]]
RELATIONS = [name for level in LEVELS for name in level]


def random_rule(choose, level):
    """One rule in both languages. Relations recur within a level, and negate only lower ones."""
    lower = [name for some in LEVELS[:level] for name in some]
    atoms = [
        (choose.choice(lower + LEVELS[level] * 2), choose.choice("XYZ"), choose.choice("XYZ_2"))
        for _ in range(choose.randint(1, 3))
    ]
    bound = sorted({term for atom in atoms for term in atom[1:]} & set("XYZ"))
    body = [(f"{name}({a}, {b})",) * 2 for name, a, b in atoms]
    x, y, other = choose.choice(bound), choose.choice(bound), choose.choice(lower)
    kind = choose.choice(["count", "sum", "max"])
    target, weight, guard = ("", "", "") if kind == "count" else ("V", "V, ", ", N > #inf")
    extras = [
        (f"!{other}({x}, {y})", f"not {other}({x}, {y})"),
        (f"!{other}(_, {y})", f"not {other}(_, {y})"),
        (f"{x} {choose.choice(['<', '!=', '>='])} {y}",) * 2,
        (f"M = ({x} * 3 + {y}) % 7", f"M = ({x} * 3 + {y}) \\ 7"),
        (
            f"N = {kind} {target} : {{ {other}(U, V), U <= {x} }}",
            f"N = #{kind} {{ {weight}U, V : {other}(U, V), U <= {x} }}{guard}",
        ),
    ]
    for extra in choose.sample(extras, choose.randint(0, 2)):
        body.append(extra)
        bound += [extra[0][0]] * 2 * (extra[0][0] in "MN")
    choose.shuffle(body)
    head = f"{choose.choice(LEVELS[level])}({choose.choice(bound)}, {choose.choice(bound)})"
    # Bounding the values keeps a recursion through a sum finite.
    limit = ", N < 30" if "N" in bound else ""
    return [f"{head} :- {', '.join(side)}{limit}." for side in zip(*body, strict=True)]


def clingo_model(text):
    control = clingo.Control(["--warn=none"])
    control.add(text)
    control.ground()
    with control.solve(yield_=True) as models:
        atoms = next(iter(models)).symbols(atoms=True)
    return {(atom.name, *(argument.number for argument in atom.arguments)) for atom in atoms}


def random_facts(choose, count):
    return [
        (choose.choice("eeffp"), choose.randrange(7), choose.randrange(7)) for _ in range(count)
    ]


def random_rules(choose):
    """Our rules and clingo's."""
    rules = [random_rule(choose, level) for level in (1, 2, 3) for _ in range(4)]
    return ["\n".join(side) for side in zip(*rules, strict=True)]


def written(facts):
    return "".join(f"{name}({a}, {b}).\n" for name, a, b in facts)


def declarations(**qualifiers):
    return "".join(
        f".decl {name}(a: number, b: number) {qualifiers.get(name, '')}\n" for name in RELATIONS
    )


def by_relation(facts):
    return {name: [fact[1:] for fact in facts if fact[0] == name] for name, *_ in facts}


def all_facts(rows):
    return {(name, *row) for name in rows for row in rows[name]}
