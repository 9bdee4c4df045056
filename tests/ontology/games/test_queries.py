import json
import socket
from collections import Counter

import pyoxigraph
import pytest
from owl_support import between, closed, restriction
from support import json_lines

from kosumi.kernel import KosumiError, Limits, load
from kosumi.ontology.games import sparql, view
from kosumi.ontology.games.export import write_turtle
from kosumi.ontology.games.facts import stored_facts
from kosumi.ontology.games.naming import GAME_RECORD, NAMESPACE
from kosumi.ontology.games.sources import Archive
from kosumi.ontology.games.store.store import Store
from kosumi.ontology.owl.terms import STANDARD, as_line

UPSET = f"""
:Upset a owl:Class ; owl:equivalentClass [ owl:intersectionOf ( :Game
    {restriction(":winner", "someValuesFrom", ":Amateur")}
    {restriction(":loser", "someValuesFrom", ":Professional")} ) ] .
"""
MORE = f"""
:Recent owl:equivalentClass {restriction(":year", "someValuesFrom", between("integer", "minExclusive", 2005))} .
:beat owl:propertyChainAxiom ( [ owl:inverseOf :person ] [ owl:inverseOf :winner ] :loser :person ) .
:above a owl:TransitiveProperty . :beat rdfs:subPropertyOf :above .
:met a owl:SymmetricProperty . :beat rdfs:subPropertyOf :met .
:person_Cy owl:sameAs :person_Ann . :person_Nobody :met :person_Ann .
:game2 a :Upset, :Famous . :mine :year 2020 ; :winner :game1_B .
:Famous rdfs:subClassOf {restriction(":playedBy", "allValuesFrom", ":Star")} .
"""  # noqa: E501
QUERIES = r"""
SELECT ?g { ?g a go:Upset }
SELECT ?g { ?g a go:Recent, go:Game ; go:playedBy [ go:name "Ann" ; a go:Amateur ] }
SELECT ?x { ?x a go:Star }
SELECT * { ?x go:above ?y }
SELECT * { go:person_Nobody go:met/go:above ?y }
SELECT * { ?g go:who go:person_Cy ; go:when ?d }
SELECT ?c (COUNT(*) AS ?n) { ?g go:playedBy/a ?c . ?c go:isPartOf ?k } GROUP BY ?c
SELECT DISTINCT ?p { ?p a/rdfs:subClassOf* go:Amateur }
SELECT ?c { ?c rdfs:subClassOf go:Player FILTER(isIRI(?c)) }
SELECT * { ?g go:komi ?k ; go:result/go:score ?s FILTER(?k >= 6.5 && STRSTARTS(?s, 'B') && ?g != go:game1) }
SELECT * { ?g go:year ?y FILTER(?y < 1993 || ?y>2010 && ?y<2012) }
SELECT * { ?g a go:Game OPTIONAL { ?g go:winner ?w . ?w go:level ?l FILTER(?l > 9) } }
SELECT * { ?w go:name "Ann" { ?g go:year 2009 OPTIONAL { ?g go:winner ?w } } }
SELECT * { ?g a go:Game FILTER NOT EXISTS { ?g go:playedBy/go:rank go:rank_9p } }
SELECT * { ?g go:event go:event_Cup_1 MINUS { ?g go:loser [ a go:KyuPlayer ] } }
SELECT * { { ?g go:black ?p } UNION { ?g go:white ?p } ?p go:name ?n FILTER regex(?n, "^(山|C_)") }
SELECT * { VALUES ?g { go:game1 go:game99 } ?g (go:black|go:white)/go:name ?n }
SELECT * { VALUES (?g ?n) { (go:game1 UNDEF) (UNDEF "Cy") } ?g go:playedBy/go:name ?n }
SELECT * { ?g a go:Upset { SELECT (MAX(?y) AS ?last) { ?g go:year ?y } } }
SELECT * { go:person_Service ^go:person/go:opponent+/go:level ?l }
SELECT * { ?m go:number 2 ; go:point ?at ; go:color ?c ; go:moveOf/go:date "2009-02-10"^^xsd:date }
SELECT * { ?g go:how [ go:point "pass" ] BIND(EXISTS { ?g go:winner [] } AS ?decided) }
SELECT * { go:game3 ?p ?o FILTER(!isBlank(?o) && ?p != owl:sameAs) }
SELECT * { ?s ?p go:game3_W FILTER(?p != owl:sameAs) } # service
PREFIX g: <https://kosumi.example/game-record#> select $p where { $p g:name "C_\"x\"\\ Jr." ; . }
"""  # noqa: E501


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    path = tmp_path_factory.mktemp("ontology") / "extended.ttl"
    path.write_text(GAME_RECORD.read_text("utf-8") + UPSET + MORE, "utf-8")
    return path


@pytest.fixture
def connection(db):
    with Store(db) as store:
        yield store.connection


@pytest.fixture(scope="module")
def everything(db, extended):
    """The exported games under the kernel's whole closure: no part of a query's own path."""
    exported = extended.with_name("games.ttl")
    with Store(db) as store, exported.open("w", encoding="utf-8") as file:
        write_turtle(store.connection, range(1, 25), file, moves=True)
    report = closed(extended, exported)
    assert not report.contradictions
    graph = pyoxigraph.Store()
    graph.load(
        "".join(map(as_line, report.closure.named_triples())), pyoxigraph.RdfFormat.N_TRIPLES
    )
    return graph


def as_text(cell):
    text = getattr(cell, "value", "" if cell is None else str(cell))
    return text.removeprefix(NAMESPACE).lower()


@pytest.mark.parametrize("text", QUERIES.strip().splitlines())
def test_a_query_gives_what_the_whole_closure_does(
    connection, extended, everything, text, monkeypatch
):
    monkeypatch.setattr(view, "_SAMPLE", 8)
    answer = sparql.query(Archive(connection), text, extended)
    solutions = everything.query(text, prefixes=STANDARD | {"go": NAMESPACE})
    expected = Counter(tuple(as_text(row[name]) for name in answer.columns) for row in solutions)
    assert expected
    assert Counter(tuple(map(as_text, row)) for row in answer.rows) == expected


def test_rules_see_what_the_whole_closure_does(connection, extended, everything):
    program = load(extended)
    for name in ("Upset", "Recent", "Star", "Amateur", "Person", "Rank", "above", "met", "how"):
        rows = program.run(stored_facts(program, connection, [name]))[name]
        text = f"SELECT * {{ ?a {'a go:' + name if name[0].isupper() else f'go:{name} ?b'} }}"
        expected = {
            (*map(as_text, row),) for row in everything.query(text, prefixes={"go": NAMESPACE})
        }
        assert expected
        assert {(*map(as_text, row),) for row in rows} == expected, name


def test_an_added_class_reaches_rules_and_sparql(kosumi, db, tmp_path):
    kosumi("ontology", "copy", tmp_path)
    ontology, rules = tmp_path / "game-record.ttl", tmp_path / "upsets.dl"
    ontology.write_text(ontology.read_text("utf-8") + UPSET, "utf-8")
    rules.write_text(
        '.import "game-record.ttl" as go .decl upset(g: symbol) .output upset\n'
        "upset(g) :- go.Upset(g)."
    )
    listed = map(json.loads, kosumi("games", "list", "--db", db, "--json").stdout.splitlines())
    expected = {
        f"game{game['id']}"
        for game in listed
        for color, winner, loser in (("B", "black", "white"), ("W", "white", "black"))
        if game["winner"] == color and game[f"{loser}_standing"] == "professional"
        if game[f"{winner}_standing"] == "amateur"
        or (game[f"{winner}_standing"] == "dan" and game[f"{loser}_rank"])
    }
    assert "game1" in expected
    assert not {"game2", "game3"} & expected  # Ann has been promoted, and a professional won.

    kosumi("run", rules, "--db", db, "-D", tmp_path)
    assert set((tmp_path / "upset.csv").read_text().split()) == expected
    asked = kosumi(
        "games",
        "query",
        "SELECT ?g { ?g a go:Upset }",
        "--db",
        db,
        "--ontology",
        ontology,
        "--json",
    )
    assert {row["g"] for row in json_lines(asked, "games-query")} == expected
    assert (
        "Upset EquivalentTo Game and (winner some Amateur)"
        in kosumi("why", rules, 'upset("game1")', "--db", db).stdout
    )
    assert "does not hold" not in kosumi("why", rules, 'go.komi("game2", 7)', "--db", db).stdout


def test_only_what_rules_need_is_loaded(connection, program):
    start = '.import "game-record.ttl" as go\n.decl found(g: symbol, x: symbol)\n'
    loaded = program(start + "found(g, n) :- go.Game(g), go.black(g, p), go.name(p, n).")
    assert stored_facts(loaded, connection).keys() == {"go.Game", "go.black", "go.name"}

    rule = "found(g, at) :- go.year(g, 2015), go.hasMove(g, m), go.number(m, n), n < 3,"
    rule += "go.point(m, at)."
    loaded = program(start + rule)
    facts = stored_facts(loaded, connection)
    assert loaded.run(facts)["found"] == [("game2", "C8"), ("game2", "E5")]
    assert len(facts["go.point"]) <= 3
    assert "go.number" not in stored_facts(
        program(start + "found(x, x) :- go.Nothing(x)."), connection
    )


def test_a_rule_may_conclude_a_class_that_axioms_then_use(connection, program):
    loaded = program("""
        .import "game-record.ttl" as go
        .output go.Amateur5D
        go.Amateur(p) :- go.DanPlayer(p).
    """)
    rows = connection.execute("SELECT sum(black_rank = '5d') + sum(white_rank = '5d') FROM games")
    assert len(loaded.run(stored_facts(loaded, connection))["go.Amateur5D"]) == rows.fetchone()[0]


def test_stored_games_that_contradict_the_ontology_stop_a_run(connection, program, tmp_path):
    axiom = restriction(":year", "hasValue", 2015) + " owl:disjointWith :Game ."
    (tmp_path / "mine.ttl").write_text(GAME_RECORD.read_text("utf-8") + axiom, "utf-8")
    loaded = program('.import "mine.ttl" as go .output go.Event')
    with pytest.raises(KosumiError, match=r'go.year\("game2", 2015\)'):
        loaded.run(stored_facts(loaded, connection))


def test_they_stop_a_query_too(kosumi, db, tmp_path):
    axiom = restriction(":year", "hasValue", 2015) + " owl:disjointWith :Game ."
    (tmp_path / "mine.ttl").write_text(GAME_RECORD.read_text("utf-8") + axiom, "utf-8")
    options = ("--db", db, "--ontology", tmp_path / "mine.ttl")
    refused = kosumi("games", "query", "SELECT * { ?e a go:Event }", *options, status=1)
    assert (refused.stdout, 'year("game2", 2015)' in refused.stderr) == ("", True)
    kosumi("games", "query", "SELECT * { ?e a go:Event }", *options, "--date", "2009")
    assert (
        kosumi("games", "query", "SELECT * { ?g a owl:Nothing }", *options).stdout == "g\ngame2\n"
    )


def test_a_narrow_rule_loads_few_rows_and_loses_none(connection, program, monkeypatch):
    loaded = program("""
        .import "game-record.ttl" as go
        .decl found(g: symbol, name: symbol, n: number)
        found(g, name, n) :-
            go.year(g, 2009), go.playedBy(g, p), go.name(p, name), !go.Amateur(p),
            n = count : { go.name(_, name) }.
    """)
    whole = stored_facts(loaded, connection, ["found"])
    monkeypatch.setattr(view, "_SAMPLE", 8)
    narrow = stored_facts(loaded, connection)
    assert len(narrow["go.year"]) < 5 < len(whole["go.year"])
    assert loaded.run(narrow)["found"] == loaded.run(whole)["found"] != []


def test_close_games_and_strong_players_hold_to_a_degree(connection, program):
    loaded = program(
        '.import "game-record.ttl" as go .output go.CloseGame.degree, go.StrongPlayer.degree'
    )
    result = loaded.run(stored_facts(loaded, connection))
    assert ("game2", 0.8) in result["go.CloseGame.degree"]
    assert ("game1_B", 0.4) in result["go.StrongPlayer.degree"]
    for name in ("CloseGame", "StrongPlayer"):
        answer = sparql.query(Archive(connection), f"SELECT * {{ ?x go:{name} ?degree }}")
        assert (sorted(answer.rows), answer.warnings) == (result[f"go.{name}.degree"], [])


def test_a_query_sees_the_inferred_hierarchy(connection):
    text = "ASK { go:Professional9P rdfs:subClassOf go:Professional }"
    assert sparql.query(Archive(connection), text).rows == [(True,)]


def test_a_long_chain_of_classes(connection, tmp_path):
    chain = "".join(f":C{n} rdfs:subClassOf :C{n + 1} ." for n in range(250))
    file = tmp_path / "chain.ttl"
    file.write_text(f"{GAME_RECORD.read_text('utf-8')} :mine a :C0 . {chain}", "utf-8")
    assert sparql.query(Archive(connection), "SELECT * { ?x a go:C250 }", file).rows == [("mine",)]


def test_a_swrl_rule_of_built_ins_alone_reaches_a_query(connection, tmp_path):
    rule = """
        @prefix swrl: <http://www.w3.org/2003/11/swrl#> .
        @prefix swrlb: <http://www.w3.org/2003/11/swrlb#> .
        :n a swrl:Variable . :sum a owl:DatatypeProperty ; rdfs:range xsd:integer .
        [] swrl:body ( [ swrl:builtin swrlb:add ; swrl:arguments ( :n 1 2 ) ] ) ;
           swrl:head ( [ swrl:propertyPredicate :sum ; swrl:argument1 :a ; swrl:argument2 :n ] ) .
    """
    file = tmp_path / "sum.ttl"
    file.write_text(GAME_RECORD.read_text("utf-8") + rule, "utf-8")
    assert sparql.query(Archive(connection), "SELECT * { ?x go:sum ?n }", file).rows == [("a", 3)]


def test_a_few_answers_need_only_a_few_games(connection):
    assert (
        len(
            sparql.query(
                Archive(connection, max_stored=10), "SELECT * { ?s go:point ?o } LIMIT 4"
            ).rows
        )
        == 4
    )
    with pytest.raises(KosumiError, match=r"(?s)'point' brings the facts .* past 10.*--max-stored"):
        sparql.query(Archive(connection, max_stored=10), "SELECT * { ?s go:point ?o }")


def test_the_forms_of_an_answer(kosumi, db, tmp_path):
    def printed(text, *options):
        return kosumi("games", "query", text, "--db", db, *options).stdout

    (tmp_path / "q.rq").write_text(
        "SELECT * { ?x go:year ?a OPTIONAL { ?x go:date ?d } }", "utf-16"
    )
    assert printed(tmp_path / "q.rq", "--date", "2015") == "x\ta\td\ngame2\t2015\t\n"
    assert printed("ASK { go:game1 go:komi 6.5 }", "--json") == '{"answer": true}\n'
    assert (
        printed("CONSTRUCT { ?g <a:b> 'x' } { ?g go:year 2015 }")
        == f'<{NAMESPACE}game2> <a:b> "x" .\n'
    )
    assert f'<{NAMESPACE}score> "B+R" .' in printed("DESCRIBE ?r { go:game1 go:result ?r }")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT ?g {\n ?g a ", "<query>:2:"),
        ("SELECT ?g { ?g a nope:Game }", "not declared"),
        ("DELETE WHERE { ?s ?p ?o }", "cannot change anything"),
        pytest.param(f"ASK {{ FILTER{'(' * 9999}", "nested deeper than", id="deep"),
        ("missing.rq", "missing.rq: error: cannot read"),
    ],
)
def test_a_bad_query(kosumi, db, text, message):
    assert message in kosumi("games", "query", text, "--db", db, status=1).stderr


def test_a_misspelt_class_is_warned_of(kosumi, db):
    said = kosumi("games", "query", "SELECT * { ?p a go:Amatuer }", "--db", db).stderr
    assert "did you mean 'Amateur'?" in said


def test_other_ontologies_have_no_games(kosumi, db, tmp_path):
    (tmp_path / "a.ttl").write_text("<a:a> <a:b> <a:c> .")
    for command in (("games", "query", "ASK {}", "--ontology"), ("run",)):
        said = kosumi(*command, tmp_path / "a.ttl", "--db", db, status=1).stderr
        assert "stored games need the game-record ontology" in said


@pytest.mark.parametrize(
    "form", ["SERVICE <{}>", "serviceSILENT<{}>", "?a ?b 1.SeRvIcE<{}>", "service:"]
)
def test_no_service_is_called(connection, form):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/"
        text = f"PREFIX : <{address}> SELECT * {{ {form.format(address)} {{ ?s ?p ?o }} }}"
        with pytest.raises(KosumiError, match="is refused"):
            sparql.query(Archive(connection), text, limits=Limits(max_seconds=5))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
