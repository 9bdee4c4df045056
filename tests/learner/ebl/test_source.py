"""Learning and reordering on a theory that uses macros, components and chosen rows."""

import pytest

from kosumi.kernel import load

THEORY = """\
#define LIMIT 9
#define NOTHING
#define BOTH(g) g.edge(a, b) :- link(a, b). g.edge(b, a) :- link(a, b).
.decl link(a: number, b: number)
.decl blocked, shut(a: number)
shut(a) :- blocked(a).
.comp Graph {
    .decl edge, path(a: number, b: number)
    path(a, b) :- edge(a, b), !shut(b).
    path(a, c) :- path(a, b), path(b, c).
}
.init g = Graph
BOTH(g)
.type Pair = [a: number, b: number]
.decl first(a: number, b: number) choice-domain a
first(a, a) :- link(a, _).
.decl least(a: number, b: number)
least(a, b) :- g.path(a, b).
least(a, x) <= least(a, y) :- y < x, !worst(y).
.decl worst(a: number)
worst(y) :- blocked(x), y = x - 2.
.decl near(p: Pair)
.decl close, good(a: number, b: number)
#ifdef OTHER
near([0, 0]).
#else
// A note.
NOTHING near([a, b]) :- least(a, b), first(a, _), b < LIMIT.
#endif
close(a, b) :- near([a, b]).
good(a, b) :- link(_, _), close(a, b), g.path(b, a).
.output good
"""
FACTS = {"link": [(1, 2), (2, 3), (3, 4), (10, 11)], "blocked": [(3,)]}


@pytest.mark.parametrize("alone", [True, False])
def test_learned_rules_conclude_what_the_theory_does(learn, tmp_path, alone):
    _, learned = learn(THEORY, "good", FACTS, alone=alone)
    wanted = load(text=THEORY).run(FACTS)["good"]
    assert learned.run(FACTS)["good"] == wanted != []
    text = (tmp_path / "learned.dl").read_text()
    assert "choice-domain" in text
    assert "#" not in text.replace("// Derivation", "")


def test_reordering_keeps_the_meaning_and_spares_the_macros(kosumi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.dl").write_text(f"{THEORY}link(1, 2). link(2, 3). link(3, 4). blocked(3).")
    kosumi("reorder", "a.dl", "-o", "b.dl")
    assert dict(load("a.dl").run()) == dict(load("b.dl").run())
    assert "preprocessor lines" in kosumi("reorder", "a.dl", "-o", "a.dl", status=1).output
