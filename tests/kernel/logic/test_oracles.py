"""Seeded random programs against clingo, and degrees against a naive fixed point."""

import random

import clingo
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kosumi.kernel import load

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


@pytest.mark.parametrize("seed", range(60))
def test_random_programs_agree_with_clingo(program, seed):
    choose = random.Random(seed)
    facts = [
        f"{choose.choice('eeffp')}({choose.randrange(7)}, {choose.randrange(7)})."
        for _ in range(18)
    ]
    rules = [random_rule(choose, level) for level in (1, 2, 3) for _ in range(4)]
    ours, theirs = ("\n".join([*facts, *side]) for side in zip(*rules, strict=True))
    result = program(f".decl {', '.join(RELATIONS)}(a: number, b: number)\n{ours}").run()
    derived = {(name, *row) for name in RELATIONS for row in result[name]}
    assert derived == clingo_model(theirs)
    for name, a, b in choose.sample(sorted(derived), 10):
        assert result.why(f"{name}({a}, {b})").to_json()["holds"]
        assert result.why(f"{name}({b}, {a})").holds == ((name, b, a) in derived)


@pytest.fixture(scope="module")
def strongest_paths(tmp_path_factory):
    file = tmp_path_factory.mktemp("rules") / "paths.dl"
    file.write_text("""
        .decl edge, widest, likeliest(a: number, b: number, d: degree)
        widest(a, b, d), likeliest(a, b, d) :- edge(a, b, d).
        widest(a, c, min(d, e)) :- widest(a, b, d), widest(b, c, e).
        likeliest(a, c, d * e) :- likeliest(a, b, d), edge(b, c, e).
    """)
    return load(file)


NODE = st.integers(0, 6)


@given(edges=st.lists(st.tuples(NODE, NODE, st.integers(0, 8).map(lambda n: n / 8)), max_size=25))
def test_degrees_agree_with_a_naive_fixed_point(strongest_paths, edges):
    result = strongest_paths.run({"edge": edges})
    for name, join in (("widest", min), ("likeliest", lambda d, e: d * e)):
        best = {}
        for _ in range(8):
            longer = [
                (a, c, join(d, e)) for (a, b), d in best.items() for x, c, e in edges if x == b
            ]
            for a, b, d in edges + longer:
                best[a, b] = max(d, best.get((a, b), 0))
        assert result[name] == sorted((*key, d) for key, d in best.items())
        for a, b in best:
            assert result.why(f"{name}({a}, {b}, _)").to_json()["holds"]
