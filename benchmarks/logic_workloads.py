"""Programs that Kosumi and Soufflé both run, with their facts, and the same work in DuckDB's SQL.

Each function takes a scale, at which the work is about that many times the work at 1.
"""

from typing import NamedTuple

import numpy as np


class Workload(NamedTuple):
    """`facts` has each input's columns. `sql` counts the rows of the program's `.printsize`."""

    rules: str
    facts: dict[str, list[np.ndarray]]
    sql: str = ""


def _random(count, *limits, seed=0):
    """The columns of about `count` distinct rows, in no order."""
    choose = np.random.default_rng(seed)
    rows = np.unique(choose.integers(0, limits, (round(count), len(limits))), axis=0)
    return [*choose.permutation(rows).T]


def _named(prefix, numbers):
    return np.char.add(prefix, numbers.astype(str))


def closure(scale):
    nodes = round(3200 * scale**0.5)
    rules = """.decl edge, path(a: number, b: number) .input edge .printsize path
        path(x, y) :- edge(x, y).
        path(x, z) :- path(x, y), edge(y, z)."""
    sql = """with recursive path as (from edge union select p.a, e.b from path p, edge e
        where p.b = e.a) select count(*) from path"""
    return Workload(rules, {"edge": _random(5 * nodes, nodes, nodes)}, sql)


def closure_written(scale):
    rules, facts, _ = closure(scale)
    return Workload(rules + "\n.output path", facts)


def same_generation(scale):
    """Ten generations. Each person has two parents in the one before."""
    width = round(1400 * scale**0.52)
    child = np.repeat(np.arange(width, 10 * width), 2)
    parent = (child // width - 1) * width + np.random.default_rng(0).integers(0, width, len(child))
    rules = """.decl parent, same(a: number, b: number) .input parent .printsize same
        same(x, y) :- parent(x, p), parent(y, p), x != y.
        same(x, y) :- parent(x, a), same(a, b), parent(y, b)."""
    sql = """with recursive same as (select x.a a, y.a b from parent x, parent y
        where x.b = y.b and x.a != y.a union select x.a, y.a from parent x, same s, parent y
        where x.b = s.a and y.b = s.b) select count(*) from same"""
    return Workload(rules, {"parent": [child, parent]}, sql)


def alias(scale):
    """Andersen's analysis of many functions, each with 120 variables and 30 objects."""
    functions, facts = max(round(3000 * scale), 1), {}
    counts = {"alloc": 40, "assign": 130, "load": 12, "store": 12}
    for seed, (name, count) in enumerate(counts.items()):
        is_alloc = name == "alloc"
        function, a, b = _random(count * functions, functions, 120, 120 - 90 * is_alloc, seed=seed)
        facts[name] = [150 * function + a, 150 * function + b + 120 * is_alloc]
    rules = """.decl alloc, assign, load, store, points, alias(a: number, b: number)
        .input alloc, assign, load, store .printsize alias
        points(v, o) :- alloc(v, o).
        points(v, o) :- assign(v, w), points(w, o).
        points(v, o) :- load(v, p), points(p, q), points(q, o).
        points(q, o) :- store(p, w), points(p, q), points(w, o).
        alias(v, w) :- points(v, o), points(w, o), v < w."""
    return Workload(rules, facts)


def chain(scale):
    nodes = np.arange(round(300_000 * scale))
    rules = """.decl edge(a: number, b: number) .decl reached(a: number)
        .input edge .output reached .printsize reached
        reached(0).
        reached(y) :- reached(x), edge(x, y)."""
    sql = """with recursive reached as (select 0::bigint a union select e.b from reached r, edge e
        where r.a = e.a) select count(*) from reached"""
    return Workload(rules, {"edge": [nodes, nodes + 1]}, sql)


def grouping(scale):
    count = round(3e6 * scale)
    customer, product, amount = (
        np.random.default_rng(0).integers(0, (count // 30, 2000, 500), (count, 3)).T
    )
    rules = """.decl sale(a: number, b: symbol, c: symbol, d: number) .input sale
        .decl total(customer: symbol, sales: number, amount: number, most: number)
        .output total .printsize total
        total(c, n, s, m) :- sale(_, c, _, _), n = count : { sale(_, c, _, _) },
            s = sum v : { sale(_, c, _, v) }, m = max v : { sale(_, c, _, v) }."""
    sql = (
        "select count(n + s + m) from (select count(*) n, sum(d) s, max(d) m from sale group by b)"
    )
    columns = [np.arange(count), _named("customer ", customer), _named("item ", product), amount]
    return Workload(rules, {"sale": columns}, sql)


def triangles(scale):
    """A few nodes have thousands of edges."""
    count = round(300_000 * scale)
    choose = np.random.default_rng(0)
    ends = choose.permutation(count // 10)[
        (choose.random((count, 2)) ** 3 * (count // 10)).astype(int)
    ]
    rules = """.decl edge(a: number, b: number) .input edge
        .decl triangle(a: number, b: number, c: number) .printsize triangle
        triangle(x, y, z) :- edge(x, y), edge(y, z), edge(z, x)."""
    sql = """select count(*) from edge e, edge f, edge g
        where e.b = f.a and f.b = g.a and g.b = e.a"""
    return Workload(rules, {"edge": [*choose.permutation(np.unique(ends, axis=0)).T]}, sql)


def band(scale):
    """Alarms that follow an event on the same machine within a minute."""
    count = 1e6 * scale
    facts = {name: _random(count, 50, count, seed=len(name)) for name in ("event", "alarms")}
    rules = """.decl event, alarms(a: number, b: number) .input event, alarms
        .decl follows(machine: number, t: number, u: number) .printsize follows
        follows(m, t, u) :- event(m, t), alarms(m, u), u > t, u <= t + 60."""
    sql = """select count(*) from event e, alarms a where e.a = a.a and a.b > e.b
        and a.b <= e.b + 60"""
    return Workload(rules, facts, sql)


def shortest_paths(scale):
    nodes = round(200_000 * scale)
    rules = """.decl road(a: number, b: number, c: number) .input road
        .decl distance(a: number, cost: number) btree_delete .output distance .printsize distance
        distance(0, 0).
        distance(y, d + c + 1) :- distance(x, d), road(x, y, c).
        distance(x, d) <= distance(x, e) :- e <= d."""
    return Workload(rules, {"road": _random(5 * nodes, nodes, nodes, 1000)})


def borrow_check(scale):
    """Rust's borrow checker as Polonius states it, on made-up functions of 200 statements."""
    functions = max(round(250 * scale), 1)
    point = np.arange(200 * functions)
    choose = np.random.default_rng(0)

    def at(share):
        return point[choose.random(len(point)) < share]

    def near(prefix, points):
        """One of a function's 40 variables or origins, mostly used in one stretch of it."""
        own = (points % 200 // 5 + choose.integers(-5, 6, len(points))) % 40
        return _named(prefix, points // 200 * 40 + own)

    step, jump, lent, flow, killed, spoilt = point[point % 200 < 199], *map(at, (0.05, *[0.25] * 4))
    target = jump // 200 * 200 + (jump + choose.integers(-30, 30, len(jump))) % 200
    used, defined, variables = at(0.9), at(0.3), np.arange(40 * functions)

    def loans(points):
        return _named("L", lent[np.maximum(np.searchsorted(lent, points) - 3, 0)])

    facts = {
        "cfg_edge": [_named("P", np.r_[step, jump]), _named("P", np.r_[step + 1, target])],
        "issued_at": [near("O", lent), _named("L", lent), _named("P", lent)],
        "subset_base": [near("O", flow), near("O", flow), _named("P", flow)],
        "killed_at": [loans(killed), _named("P", killed)],
        "invalidated_at": [loans(spoilt), _named("P", spoilt)],
        "used_at": [near("V", used), _named("P", used)],
        "defined_at": [near("V", defined), _named("P", defined)],
        "derefs": [_named("V", variables), _named("O", variables)],
    }
    rules = """
        .decl cfg_edge, killed_at, invalidated_at, used_at, defined_at, derefs(a: symbol, b: symbol)
        .decl issued_at, subset_base, subset, holds(a: symbol, b: symbol, c: symbol)
        .decl var_live, origin_live, loan_live, errors(a: symbol, b: symbol)
        .input cfg_edge, killed_at, invalidated_at, used_at, defined_at, derefs, issued_at
        .input subset_base .output errors .printsize errors
        var_live(v, p) :- used_at(v, p).
        var_live(v, p) :- var_live(v, q), cfg_edge(p, q), !defined_at(v, p).
        origin_live(o, p) :- var_live(v, p), derefs(v, o).
        subset(a, b, p) :- subset_base(a, b, p).
        subset(a, c, p) :- subset(a, b, p), subset(b, c, p), a != c.
        subset(a, b, q) :- subset(a, b, p), cfg_edge(p, q), origin_live(a, q), origin_live(b, q).
        holds(o, l, p) :- issued_at(o, l, p).
        holds(b, l, p) :- holds(a, l, p), subset(a, b, p).
        holds(o, l, q) :- holds(o, l, p), !killed_at(l, p), cfg_edge(p, q), origin_live(o, q).
        loan_live(l, p) :- holds(o, l, p), origin_live(o, p).
        errors(l, p) :- invalidated_at(l, p), loan_live(l, p)."""
    return Workload(rules, facts)


def merged_intervals(scale):
    """A recursion that compares its own rows."""
    start, length = _random(1e6 * scale, 1.5e7 * scale, 20)
    rules = """.decl span, joined(a: number, b: number) .input span .printsize joined
        joined(a, b) :- span(a, b).
        joined(a, d) :- joined(a, b), joined(c, d), a <= c, c <= b, d > b."""
    return Workload(rules, {"span": [start, start + length]})


def shares_of_groups(scale):
    count = round(3e6 * scale)
    shop, amount = np.random.default_rng(0).integers(1, (count // 16, 10**5), (count, 2)).T
    rules = """.decl sale(a: number, b: number, c: number) .input sale
        .decl large(sale: number, percent: number) .printsize large
        large(i, 100 * v / t) :- sale(i, s, v), t = sum w : { sale(_, s, w) }, 12 * v > t."""
    sql = """select count(*) from (select c, sum(c) over (partition by b) t from sale)
        where 12 * c > t"""
    return Workload(rules, {"sale": [np.arange(count), shop, amount]}, sql)


def pareto_routes(scale):
    nodes = round(100_000 * scale)
    rules = """.decl road(a: number, b: number, c: number, d: number) .input road
        .decl route(to: number, cost: number, hours: number) btree_delete .printsize route
        route(x, 0, 0) :- x = range(0, 3).
        route(y, c + u, t + v) :- route(x, c, t), road(x, y, u, v).
        route(x, c, t) <= route(x, u, v) :- u <= c, v <= t."""
    return Workload(rules, {"road": _random(4 * nodes, nodes, nodes, 100, 100)})


def classes(scale):
    nodes = round(2e6 * scale)
    rules = """.decl link(a: number, b: number) .input link
        .decl same(a: number, b: number) eqrel .decl with_first(a: number) .printsize with_first
        same(x, y) :- link(x, y).
        with_first(y) :- same(0, y)."""
    return Workload(rules, {"link": _random(nodes, nodes, nodes)})


def spanning_tree(scale):
    nodes = round(500_000 * scale)
    rules = """.decl edge(a: number, b: number) .input edge
        .decl tree(a: number, b: number) choice-domain b .printsize tree
        tree(0, 0).
        tree(y, z) :- tree(_, y), edge(y, z)."""
    return Workload(rules, {"edge": _random(5 * nodes, nodes, nodes)})


def new_symbols(scale):
    kinds = round(40_000 * scale)
    folder, kind = _random(10 * kinds, 100 * kinds, kinds)
    own_kind, file = _random(8 * kinds, kinds, 5000)
    rules = """.decl folder(a: symbol, b: number) .decl file(a: number, b: symbol)
        .decl path(a: symbol) .input folder, file .printsize path
        path(cat(d, "/", f)) :- folder(d, k), file(k, f)."""
    sql = "select count(distinct d.a || '/' || f.b) from folder d, file f where d.b = f.a"
    facts = {"folder": [_named("folder", folder), kind], "file": [own_kind, _named("file", file)]}
    return Workload(rules, facts, sql)


def new_records(scale):
    nodes = round(3000 * scale)
    rules = """.type List = [node: number, before: List]
        .decl edge(a: number, b: number) .input edge
        .decl walk(nodes: List, last: number, length: number) .printsize walk
        walk([x, nil], x, 0) :- edge(x, _).
        walk([y, l], y, n + 1) :- walk(l, x, n), n < 5, edge(x, y)."""
    return Workload(rules, {"edge": _random(4 * nodes, nodes, nodes)})


def running_total(scale):
    account, day, cents = _random(2e6 * scale, 20, 10**7, 10**5)
    rules = """.decl entry(a: number, b: number, c: float) .input entry
        .decl balance(account: number, day: number, total: float) .printsize balance
        balance(a, d, s) :- entry(a, d, _), s = sum x : { entry(a, e, x), e <= d }."""
    sql = """select count(s) from (select distinct a, b, sum(c) over (partition by a order by b) s
        from entry)"""
    return Workload(rules, {"entry": [account, day, cents / 100]}, sql)


def intervals(scale):
    start, length = _random(1e6 * scale, 1e7 * scale, 40)
    rules = """.decl span(a: number, b: number) .input span
        .decl overlap(a: number, b: number, c: number, d: number) .printsize overlap
        overlap(a, b, c, d) :- span(a, b), span(c, d), a <= d, c <= b."""
    sql = "select count(*) from span x, span y where x.a <= y.b and y.a <= x.b"
    return Workload(rules, {"span": [start, start + length]}, sql)


def computed_join(scale):
    count = 1e6 * scale
    facts = {name: _random(count, 100 * count, seed=len(name)) for name in ("sent", "got")}
    rules = """.decl sent, got(a: number) .input sent, got
        .decl near(a: number, b: number) .printsize near
        near(x, y) :- sent(x), got(y), x / 100 = y / 100."""
    return Workload(
        rules, facts, "select count(*) from sent s, got g where s.a // 100 = g.a // 100"
    )


# Soufflé visits every pair of rows for these, so they run beside DuckDB alone.
SHAPES = (running_total, intervals, computed_join)
WORKLOADS = (
    *(closure, closure_written, same_generation, alias, chain, grouping),
    *(triangles, band, shortest_paths, borrow_check),
    *(merged_intervals, shares_of_groups, pareto_routes, classes, spanning_tree),
    *(new_symbols, new_records),
)
