"""Seeded random programs in Soufflé's dialect, and what Soufflé makes of them.

Each feature reads relations of pairs that came before, and gives one more, named `p` and a number.
"""

import re
import subprocess

from kosumi.kernel.logic.check.spelling import spelled

START = """.decl e(a: number, b: number, w: number)
.decl f, g(a: number, b: number)
g(a, b) :- e(a, b, _).
"""


def least_cost(choose, n, one, other):
    sign, guard = choose.choice([("<", "< 40"), ("<=", "< 40"), (">", "< 9")])
    guard = choose.choice([guard, guard, "% 5 != 3, x < 30"])
    return f""".decl d{n}(a: number, b: number, x: number) btree_delete
d{n}(a, b, w) :- e(a, b, w).
d{n}(a, c, x + {choose.choice(["w", "1"])}) :- d{n}(a, b, x), e(b, c, w), x {guard}.
d{n}(a, b, x) <= d{n}(a, b, y) :- y {sign} x.
p{n}(a, x % 6) :- d{n}(a, b, x), {one}(b, _)."""


def subsumption(choose, n, one, other):
    order = choose.choice(
        [
            "u <= x, v <= y",
            "u < x",
            "u < x; u = x, v > y",
            "u <= x",
            "u > x",
            f"{other}(u, x), v < y",
        ]
    )
    seen = choose.choice(["", f"s{n}(b, 0, y) :- p{n}(b, y), {other}(y, b)."])
    return f""".decl s{n}(a: number, x: number, y: number) btree_delete
s{n}(a, b, 5 - b) :- {one}(a, b).
s{n}(b, x + w, (y + a) % 6) :- s{n}(a, x, y), e(a, b, w), x < 12.
s{n}(a, x, y) <= s{n}(a, u, v) :- {order}.
p{n}(a, y) :- s{n}(a, _, y).
{seen}"""


def choice(choose, n, one, other):
    domains = choose.choice(["a", "b", "a, b", "(a, b)"])
    grows = choose.choice(["", f"c{n}(b, c) :- c{n}(_, b), {other}(b, c)."])
    return f""".decl c{n}(a: number, b: number) choice-domain {domains}
c{n}(a, b) :- {one}(a, b), a < {choose.choice([2, 9])}.
{grows}
p{n}(a, b) :- c{n}(a, b)."""


def equivalence(choose, n, one, other):
    more = choose.choice(
        [
            "",
            f"q{n}(c, d) :- q{n}(a, b), {other}(a, c), {other}(b, d), c < 2.",
            f"q{n}(b, b + 7) :- q{n}({choose.randrange(6)}, b), b < 14.",
            f"q{n}(a, a) :- q{n}(b, _), {other}(b, a).",
        ]
    )
    use = choose.choice(
        [
            f"q{n}(a, b), a < b",
            f"{other}(a, b), !q{n}(a, b)",
            f"{other}(a, b), q{n}(_, b), !q{n}(a, _)",
            f"{other}(a, _), b = count : q{n}(a, _)",
            f"{other}(a, _), b = sum x : q{n}(x, a)",
            f"q{n}(a, a), {other}(a, c), q{n}(b, c)",
        ]
    )
    return f""".decl q{n}(a: number, b: number) eqrel
q{n}(a, b) :- {one}(a, b), (a + b) % {choose.choice([2, 3])} = 0.
{more}
p{n}(a % 6, b % 6) :- {use}."""


def size_limit(choose, n, one, other):
    return f""".decl l{n}(a: number, b: number) .limitsize l{n}(n={choose.randint(1, 25)})
l{n}(0, 0).
l{n}(a, b) :- {one}(a, b), a < 2.
l{n}(a, b + 1) :- l{n}(a, b).
l{n}(c, b) :- l{n}(a, b), {other}(a, c).
p{n}(a, b % 6) :- l{n}(a, b)."""


def iterations(choose, n, one, other):
    return f""".decl i{n}(a: number, round: unsigned)
i{n}(a, 0) :- {one}({choose.randrange(6)}, a).
i{n}(b, recursive_iteration_cnt()) :- i{n}(a, r), {other}(a, b), r < 4.
p{n}(a, to_number(r)) :- i{n}(a, r)."""


def records(choose, n, one, other):
    use = choose.choice(
        [f"r{n}([a, [b, _]], _)", f"r{n}([a, nil], b)", f"r{n}([a, t], b), r{n}(t, _), t != nil"]
    )
    return f""".type L{n} = [head: number, tail: L{n}]
.decl r{n}(list: L{n}, size: number) {choose.choice(["", "btree_delete"])}
r{n}([a, nil], 1) :- {one}(a, _).
r{n}([b, [a, t]], k + 1) :- r{n}([a, t], k), {other}(a, b), k < 3.
p{n}(a, b) :- {use}."""


def data_types(choose, n, one, other):
    use = choose.choice([f"$Node{n}($Leaf{n}(a), b)", f"$Node{n}($Node{n}(_, a), b)"])
    return f""".type T{n} = Leaf{n} {{x: number}} | Node{n} {{t: T{n}, y: number}} | None{n} {{}}
.decl t{n}(t: T{n}, x: number) btree_delete
t{n}($None{n}(), 0).
t{n}($Leaf{n}(a), b) :- {one}(a, b).
t{n}($Node{n}(t, b), x + 3) :- t{n}(t, x), {other}(x, b).
t{n}($Leaf{n}(a), x) <= t{n}($Leaf{n}(a), y) :- x < y.
p{n}(a, b) :- t{n}({use}, _)."""


def components(choose, n, one, other):
    return f""".comp Graph{n}<T> {{
  .decl link(a: T, b: T)
  .decl near(a: T, b: T) overridable
  near(a, b) :- link(a, b).
}}
.comp Far{n}<T> : Graph{n}<T> {{
  {choose.choice(["", ".override near"])}
  near(a, c) :- link(a, b), link(b, c).
}}
#define FEED{n}(into, from) into(a, b) :- from(a, b)
.init x{n} = Far{n}<number>
FEED{n}(x{n}.link, {one}).
p{n}(a, b) :- x{n}.near(a, b), !{other}(b, a)."""


FEATURES = [
    *(least_cost, subsumption, choice, equivalence, size_limit, iterations),
    *(records, data_types, components),
]


def random_program(choose, features):
    pairs, parts = ["f", "g"], [START]
    for n, feature in enumerate(features):
        parts.append(f".decl p{n}(a: number, b: number)")
        parts.append(feature(choose, n, choose.choice(pairs[-3:]), choose.choice(pairs)))
        pairs.append(f"p{n}")
    return "\n".join(parts) + "\n"


def random_edges(choose, count):
    names = choose.choices("ef", k=count)
    rows = [
        (name, choose.randrange(6), choose.randrange(6), choose.randint(1, 5)) for name in names
    ]
    return [row if row[0] == "e" else row[:3] for row in rows]


def check_against_souffle(text, facts, result, folder):
    """Soufflé is given our choices and says what the rules offer, which shows if they are valid."""
    chosen = dict(re.findall(r"\.decl (c\d+).*choice-domain (.*)", text))
    text = re.sub(r"\.decl (c\d+)(.*) choice-domain.*", r".decl \1, \1_offered\2", text)
    text = re.sub(r"^(c\d+)\(", r"\1_offered(", text, flags=re.MULTILINE)
    given = [*facts, *((name, *row) for name in chosen for row in result[name])]
    text += "".join(f"{name}({', '.join(map(str, row))}).\n" for name, *row in given)
    names = [*result, *(f"{name}_offered" for name in chosen)]
    (folder / "peer.dl").write_text(f"{text}.output {', '.join(names)}\n")
    subprocess.run(["souffle", "peer.dl"], cwd=folder, check=True, capture_output=True)
    theirs = {name: set((folder / f"{name}.csv").read_text().splitlines()) for name in names}
    for name in result:
        ours = {"\t".join(spelled(value, str) for value in row) for row in result[name]}
        assert ours == theirs[name], name
    for name, domains in chosen.items():
        offered = {tuple(map(int, line.split())) for line in theirs[f"{name}_offered"]}
        keys = {"a": [[0]], "b": [[1]], "a, b": [[0], [1]], "(a, b)": [[0, 1]]}[domains]
        assert set(result[name]) <= offered
        for row in offered:
            rivals = {r for r in result[name] for key in keys if all(r[c] == row[c] for c in key)}
            assert rivals == {row} if row in result[name] else rivals
