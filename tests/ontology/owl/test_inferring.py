from owl_support import closed, restriction, turtle

from kosumi.kernel import load
from kosumi.kernel.inspect.programs import checked_of
from kosumi.kernel.inspect.runs import steps_taken

PETS = f""":Cat rdfs:subClassOf :Pet, {restriction(":eats", "someValuesFrom", ":Fish")} .
:eats rdfs:domain :Eater . :P001 owl:inverseOf :owner ; rdfs:label "takes care of" .
:tom a :Cat ; :owner :ann ; :age 3 .
"""


def test_a_query_sees_what_follows(kosumi, tmp_path):
    def printed(query, *more):
        return kosumi("ontology", "query", query, turtle(tmp_path, PETS), *more).stdout

    assert printed("SELECT * { ?who :P001 [ a :Eater ; :age ?age ] }") == "who\tage\nann\t3\n"
    assert (
        printed("SELECT * { ?who :takes_care_of ?pet }", "--json")
        == '{"who": "ann", "pet": "tom"}\n'
    )
    assert printed("ASK { :Cat rdfs:subClassOf :Eater }") == "answer\ntrue\n"
    assert printed("SELECT ?c { :tom a ?c } ORDER BY ?c").split()[1:] == ["Cat", "Eater", "Pet"]
    more = turtle(tmp_path, ":ann :owner :bo .", "more.ttl")
    assert printed("SELECT (COUNT(*) AS ?n) { :tom :owner+ ?x }", more) == "n\n2\n"
    assert printed("CONSTRUCT { ?x <a:b> 1 } { ?x a :Pet }").startswith(
        "<http://example.org/t#tom>"
    )


def test_a_query_stops_on_a_contradiction_unless_it_asks_for_them(kosumi, tmp_path):
    file = turtle(tmp_path, f"{PETS} :Pet owl:disjointWith :Wild . :tom a :Wild .")
    refused = kosumi("ontology", "query", "SELECT * { ?x a :Cat }", file, status=1)
    assert (refused.stdout, "tom is in both Pet and Wild" in refused.stderr) == ("", True)
    assert kosumi("ontology", "query", "SELECT * { ?x a owl:Nothing }", file).stdout == "x\ntom\n"


def test_a_list_of_disjoint_classes_takes_a_rule_for_each(tmp_path):
    members = " ".join(f":C{n}" for n in range(60))
    file = turtle(tmp_path, f"[] a owl:AllDisjointClasses ; owl:members ( {members} ) . :a a :C7 .")
    program = load(file)
    assert len(checked_of(program).rules) < 70
    checked_of(program).imports[0].constraint = None
    assert program.run({"C9": ["a", "b"]})["Nothing"] == [("a",)]
    clash = turtle(tmp_path, ":a a :C9 .", "more.ttl")
    assert "which are disjoint" in closed(file, clash).contradictions[0].reason


def test_the_work_on_a_chain_of_equals_is_quadratic(tmp_path):
    def steps(length):
        chain = (f":i{n} owl:sameAs :i{n + 1} ; :p :j{n} ." for n in range(length))
        file = turtle(tmp_path, "".join(chain))
        result = load(file).run({"sameAs": [("i0", "other")]})
        assert len(result["p"]) == length * (length + 2)
        return steps_taken(closed(file).closure.result), steps_taken(result)

    assert all(long < 20 * short for short, long in zip(steps(20), steps(80), strict=True))


def test_a_value_that_only_assertions_spell_twice(kosumi, tmp_path):
    text = ":n a owl:FunctionalProperty . :A a owl:Class . :a :n 1 . :b :n 01 . :c :n 2 ."
    assert ": consistent" in kosumi("ontology", "check", turtle(tmp_path, text)).stdout


def test_many_assertions_leave_the_schema_small(tmp_path):
    data = "".join(f":i{n} a :Cat ; :age {n} ; rdfs:label 'cat {n}' ." for n in range(100))
    report = closed(turtle(tmp_path, f"{PETS} {data} :age rdfs:range xsd:positiveInteger ."))
    assert len(report.closure.reasoner.entities.graph.triples) < 20
    assert (
        report.contradictions[0].reason
        == "The age of 'cat 0' is 0, which is not in xsd:positiveInteger."
    )
