# ruff: noqa: E501
import socket

import pytest
from owl_support import turtle
from support import json_lines

from kosumi.kernel import load

SHAPES = """@prefix sh: <http://www.w3.org/ns/shacl#> .
:Pump rdfs:subClassOf :Machine . :at rdfs:domain :Machine ; rdfs:subPropertyOf :near .
:MachineShape a sh:NodeShape ; sh:targetClass :Machine ;
    sh:property [ sh:path :serial ; sh:minCount 1 ; sh:datatype xsd:string ] .
"""


def test_a_violation_is_reported_with_its_line(kosumi, tmp_path):
    data = ':a a :Pump ; :serial "1" .\n:b :at :lyon ; rdfs:label "Feed pump" .\n:c a :Pump ;\n:serial 5 .'
    files = turtle(tmp_path, SHAPES), turtle(tmp_path, data, "data.ttl")
    said = kosumi("ontology", "check", *files, status=1).stdout
    assert "data.ttl:2:1: error: 'Feed pump' breaks the shape MachineShape: Less than 1" in said
    assert "the shape is at " + f"{files[0]}:4" in said
    assert "consistent, 2 violations of SHACL shapes" in said
    [report] = json_lines(kosumi("ontology", "check", *files, "--json", status=1), "ontology-check")
    assert [violation["line"] for violation in report["shape_violations"]] == [2, 4]


def test_what_reasoning_adds_breaks_no_shape(kosumi, tmp_path):
    text = f"""{SHAPES} :Shut sh:targetNode :a ; sh:closed true ; sh:ignoredProperties ( rdf:type ) ;
        sh:property [ sh:path :at ; sh:maxCount 1 ], [ sh:path :serial ] .
        :a :at :lyon ; :serial "1" . :lyon owl:sameAs :lugdunum ."""
    kosumi("ontology", "check", turtle(tmp_path, text))
    said = kosumi("ontology", "check", turtle(tmp_path, f"{text} :a :at :x ; :p 1 ."), status=1)
    assert "2 violations" in said.stdout


def test_shapes_are_never_ignored_silently(kosumi, tmp_path):
    file = turtle(tmp_path, f"{SHAPES} :MachineShape sh:rule [] .")
    assert "SHACL rules are not run" in kosumi("ontology", "check", file).stdout
    assert "SHACL shapes are not checked here" in kosumi("ontology", "infer", file).stderr
    assert "SHACL shapes are not checked here" in load(file).warnings[0]
    file = turtle(tmp_path, SHAPES.replace("minCount 1", 'minCount "x"') + ":a a :Pump .")
    assert "shapes cannot be used" in kosumi("ontology", "check", file, status=1).stderr


def test_a_shape_fetches_nothing(kosumi, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"<http://127.0.0.1:{server.getsockname()[1]}/>"
        for query in (
            f"FROM {address} {{ $this ?p ?o }}",
            f"{{ SERVICE {address} {{ ?s ?p ?o }} }}",
        ):
            text = f"""{SHAPES} [] a owl:Ontology ; owl:imports {address} . :a a :Pump .
                :MachineShape sh:sparql [ sh:select "SELECT $this {query}" ] ."""
            kosumi("ontology", "check", turtle(tmp_path, text), "--max-seconds", 20, status=1)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
