"""The author's tools on a program with macros, components, records, gaps and subsumption."""

from pathlib import Path

import pytest
from support import TIP
from typer.testing import CliRunner

from kosumi.app.cli.main import app
from kosumi.app.tools.editing import navigation
from kosumi.app.tools.editing.completion import complete
from kosumi.app.tools.editing.hover import hover
from kosumi.app.tools.editing.workspace import Workspace

MACROS = """\
#pragma once
#define TOLL 1
#define BOTH_WAYS(g, a, b) g.road(a, b, 2). g.road(b, a, 2).
#define SAY(x) #x
"""
GRAPH = """\
.comp Graph<Node> {
    // Between two places.
    .decl road(a: Node, b: Node, km: number)
    .decl cost(b: Node, km: number)
    cost(b, k + km + TOLL) :- cost(a, k), road(a, b, km).
    cost(b, x) <= cost(b, y) :- y < x.
}
.comp Spare {
    .decl road(x: number)
    road(1).
}
"""
MAIN = """\
#include "macros.h"
#include "graph.dl"
.type Town <: symbol
.type Trip = [to: Town, before: Trip]
.type Fare = Free {} | Paid {km: number}
.init cars = Graph<Town>
.init boats = Graph<number>
BOTH_WAYS(cars, "Ely", "Bath")
cars.cost("Ely", 0).
.decl trip(t: Trip, fare: Fare, tip: float?)
.output trip, cars.cost
trip(nil, $Free(), missing).
trip([b, nil], $Paid(km), 0.5) :- cars.cost(b, km), km > 0.
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in (tmp_path, tmp_path / "new"):
        folder.mkdir(exist_ok=True)
        for name, text in {"macros.h": MACROS, "graph.dl": GRAPH, "main.dl": MAIN}.items():
            (folder / name).write_text(text)


def edit(name, old, new):
    assert old in Path(name).read_text()
    Path(name).write_text(Path(name).read_text().replace(old, new))


def position(name, around):
    text = Path(name).read_text()
    *above, last = text[: text.index(around.replace("‸", "")) + around.index("‸")].split("\n")
    return Path(name).absolute(), len(above), len(last)


def renamed(name, around, new):
    workspace = Workspace()
    at = navigation.mention_at(workspace, *position(name, around))
    edits, _ = navigation.rename(workspace, at, new)
    return [f"{one.path.name}:{one.line + 1}:{one.start}-{one.end}" for one, _ in sorted(edits)]


def test_check_reads_a_part_through_what_includes_it_and_a_file_of_any_suffix(kosumi):
    assert "0 errors, 0 warnings" in kosumi("check", ".").output
    Path("main.dl").rename("p.project")
    assert "0 errors, 0 warnings" in kosumi("check", "p.project").output


def test_fmt_leaves_what_only_the_preprocessor_can_read(kosumi):
    kosumi("fmt", "--check", "main.dl", "graph.dl")
    kept = "BOTH_WAYS( g,1,2 )\ng( 1 ).\ns(SAY(a+b)).\n"
    Path("part.dl").write_text(f"{kept}.comp A{{\n#if X\nn(1+TOLL).\n#endif\n}}")
    kosumi("fmt", "part.dl")
    tidy = ".comp A {\n    #if X\n    n(1 + TOLL).\n    #endif\n}\n"
    assert Path("part.dl").read_text() == kept + tidy
    Path("part.dl").write_text("#define A 1\n\na(1).\nb(2")
    kosumi("fmt", "part.dl", status=1)


def test_a_name_is_renamed_in_its_component_and_in_each_instance():
    assert renamed("main.dl", "cars.c‸ost(b", "price") == [
        *("graph.dl:4:10-14", "graph.dl:5:4-8", "graph.dl:5:30-34"),
        *("graph.dl:6:4-8", "graph.dl:6:18-22"),
        *("main.dl:9:5-9", "main.dl:11:19-23", "main.dl:13:39-43"),
    ]
    assert renamed("graph.dl", "ro‸ad(1)", "way") == ["graph.dl:9:10-14", "graph.dl:10:4-8"]
    assert renamed("main.dl", "$Pa‸id", "Dear") == ["main.dl:5:23-27", "main.dl:13:16-20"]
    assert renamed("main.dl", "Graph<To‸wn", "City") == [
        *("main.dl:3:6-10", "main.dl:4:18-22", "main.dl:6:19-23")
    ]
    assert len(renamed("main.dl", "Gra‸ph<Town", "Net")) == 3
    for around, new, said in (
        ("ro‸ad(a, b, km)", "way", "A macro gives this name at main.dl:8"),
        ("co‸st(a, k)", "road", "already"),
    ):
        with pytest.raises(navigation.RefusalError, match=said):
            renamed("graph.dl", around, new)


def test_hovers_and_completions():
    def said(name, around):
        workspace = Workspace()
        return hover(workspace, navigation.mention_at(workspace, *position(name, around)))

    def offered(name, around):
        return {offer.text for offer in complete(Workspace(), *position(name, around))[1]}

    assert "Between two places." in (text := said("graph.dl", "ro‸ad(a, b, km)"))
    assert "cars.road(a: Town" in text
    assert "Also boats.road" in text
    assert "#define TOLL 1" in said("graph.dl", "TO‸LL")
    assert "b: number | symbol" in said("graph.dl", "cost(‸b, k +")
    assert {"road", "boats.road", "TOLL"} <= offered("graph.dl", ", ‸road(a, b, km)")
    assert "$Paid" in offered("main.dl", "$‸Paid")
    assert offered("main.dl", "= ‸Graph<Town") == {"Graph", "Spare"}


def test_doc_has_one_card_for_all_instances(kosumi):
    kosumi("doc", "main.dl", "-o", "page.html")
    page = Path("page.html").read_text()
    assert page.count("Between two places.") == 1
    assert "also boats.road" in page
    assert "graph.dl:6" in page


def test_tests_may_use_macros_and_coverage_counts_each_instance(kosumi):
    Path("main.test.dl").write_text(
        '#include "main.dl"\n'
        '#define REACHES(name, town, km) test(name) :- given(cars.road("Ely", town, km)), \\\n'
        "    trip([town, nil], $Paid(km + TOLL), _), 3 = count : cars.cost(_, _).\n"
        '#define BOTH REACHES("a", "York", 5) REACHES("b", "Hull", 7)\nBOTH\n'
        'test("c") :- trip([_, nil], $Free(), _).'
    )
    printed = kosumi("test", "main.test.dl", "--coverage", status=1).output
    assert "2 passed, 1 failed" in printed
    assert "trip([_, nil], $Free(), _)" in printed
    assert "boats.cost never fired" in printed
    assert "cars.cost never fired" not in printed


def test_diff_names_the_rule_whose_macro_changed(kosumi):
    edit("new/macros.h", "TOLL 1", "TOLL 4")
    edit("new/main.dl", "$Free(), missing", "$Free(), 1")
    printed = kosumi("diff", "main.dl", "new/main.dl").output
    assert "cost(b, k + km + 4) :- " in printed
    assert '~ cars.cost("Bath", 3 -> 6)' in printed
    assert "~ trip(nil, $Free, missing -> 1" in printed
    assert '+ trip(["Bath", nil], $Paid(6), 0.5)' in printed.partition("edited fact")[0]
    assert '"old": [null, ["Free"], null]' in kosumi("diff", "--json", ".", "new").output


def test_diff_sees_a_subsumption_turned_round(kosumi):
    for folder, sign in ((".", "<"), ("new", ">")):
        rules = ".decl r(k: number, x: number) output\nr(1, 2). r(1, 3).\n"
        Path(folder, "r.dl").write_text(f"{rules}r(k, x) <= r(k, y) :- y {sign} x.")
    assert "~ r(1, 2 -> 3)" in kosumi("diff", "r.dl", "new/r.dl").output


def test_repl():
    entries = [
        'cars.road("Bath", "York", TOLL + 1).',
        "#define FAR 4",
        "trip([to, _], $Paid(km), _), km > FAR",
        'trip(["Hull", nil], $Free(), missing).',
        ".comp One {\n.decl n(x: number)\nn(1).\n}",
        ".init one = One",
        "trip(t, $Free, tip)",
    ]
    result = CliRunner().invoke(app, ["repl", "main.dl"], input="\n".join(entries))
    assert result.output.splitlines() == [
        '+ cars.cost("York", 6)',
        '+ cars.road("Bath", "York", 2)',
        '+ trip(["York", nil], $Paid(6), 0.5)',
        'to = "York", km = 6',
        '+ trip(["Hull", nil], $Free, missing)',
        "+ one.n(1)",
        't = ["Hull", nil], tip = missing',
        "t = nil, tip = missing",
    ]


def test_the_oracle_judges_records_gaps_and_classes_and_names_what_it_cannot(kosumi):
    assert "cannot judge a subsumption" in kosumi("check", "--oracle", ".", status=1).output
    edit("graph.dl", "cost(b, x) <= cost(b, y) :- y < x.", "")
    edit("graph.dl", "road(a, b, km).", "road(a, b, km), k < 9.")
    more = """.decl same(a: number, b: number) eqrel output
        same(km, km + 1) :- trip([_, nil], $Paid(km), tip), tip > 0.
        same(0, 3) :- trip(t, f, tip), missing(tip), t = nil, f != $Paid(1).
        trip([to, [to, rest]], $Free(), tip) :- trip([to, rest], $Paid(_), tip)."""
    Path("main.dl").write_text(MAIN + more)
    assert "clingo agrees" in kosumi("check", "--oracle", "main.dl").output


def test_functors_and_macros_from_the_command_line(kosumi):
    Path("mine.py").write_text(
        "def helper(x): return x * 2\ndef twice(x: int) -> int: return helper(x)"
    )
    Path("f.test.dl").write_text(
        ".functor in_cpp(x: number): number stateful\n.decl n, m(x: number)\n"
        'n(@twice(N)). n(@in_cpp(x)) :- m(x).\ntest("a") :- n(42).\ntest("b") :- given(m(1)), n(_).'
    )
    printed = kosumi("test", "--functors", "mine.py", "-M", 'N=21 S="a b"', status=1).output
    assert "1 passed, 1 error" in printed
    assert "@in_cpp must run here, and has no function" in printed
    Path("mine.py").write_text("\n1 / 0")
    printed = kosumi("check", "--functors", "mine.py", "main.dl", status=1).output
    assert "mine.py:2:1: error: running this raised ZeroDivisionError" in printed


def test_check_finds_names_that_do_not_exist(kosumi):
    Path("tip.fml").write_text(TIP)
    Path("a.dl").write_text(
        '.import "tip.fml" as tip\n/// Of {fod}.\n.decl r(food: float)\n/// {y}, not {x:.1f}.\n'
        'r(x) :- r(x), tip.food(x, "godo", _), tip.food(x, t, _), t != "poor".'
    )
    printed = kosumi("check", "a.dl", status=1).output
    assert "5:27: error: 'tip.food' has no term \"godo\"" in printed
    assert "its terms are bad, good" in printed
    edit("a.dl", "godo", "good")
    edit("a.dl", "poor", "bad")
    printed = kosumi("check", "a.dl").output
    assert "has {y}" in printed
    assert "did you mean 'food'" in printed
    assert "0 errors, 2 warnings" in printed
    more = """.decl level(t: symbol) output
        level(t) :- r(x), tip.food(x, t, _). level("none") :- r(0).
        r(1) :- level("none"), level("god")."""
    Path("a.dl").write_text(Path("a.dl").read_text() + more)
    printed = kosumi("check", "a.dl").output
    assert "warning: 'level' has no term \"god\"" in printed
    assert "0 errors, 3 warnings" in printed


def test_check_looks_at_the_input_files_that_it_can_see(kosumi):
    Path("a.dl").write_text(".decl edges, nodes, other(x: number) input output")
    assert "0 errors, 0 warnings" in kosumi("check", "a.dl").output
    Path("edge.facts").write_text("1\n")
    Path("nodes.facts").write_text("1\nx\n")
    printed = kosumi("check", "a.dl").output
    assert "did you mean 'edge.facts'" in printed
    assert "nodes.facts:2" in printed
    assert "0 errors, 2 warnings" in printed
    assert "3 errors" in kosumi("check", "a.dl", "-F", ".", status=1).output
