"""Closures beside owlrl and reasonable, hierarchies beside HermiT, and queries on a store.

python benchmarks/ontology_speed.py pizza
python benchmarks/ontology_speed.py universities [TRIPLES]
python benchmarks/ontology_speed.py hierarchy [ONTOLOGY...]
python benchmarks/ontology_speed.py queries [games.db]
"""

import collections
import itertools
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from common import DATA, KOSUMI, ROOT, median_run, run

sys.path.append(str(ROOT / "tests"))
import hermit

PIZZA = DATA / "owl" / "pizza.owl"
# Each reads the file, closes it and writes N-Triples, once, in a fresh process.
OURS = """
import sys, time
from pathlib import Path
from kosumi.ontology.owl.checks import infer
from kosumi.ontology.owl.reading import read_ontology
start = time.perf_counter()
lines = infer(read_ontology([Path(sys.argv[1])])).closure.lines()
Path(sys.argv[2]).write_text("".join(lines), "utf-8")
print(time.perf_counter() - start)
"""
EACH = """
import sys
from pathlib import Path
from kosumi.ontology.owl.checks import infer
from kosumi.ontology.owl.reading import read_ontology
with open(sys.argv[1], "w", encoding="utf-8") as out:
    for file in sys.argv[2:]:
        out.writelines(infer(read_ontology([Path(file)])).closure.lines())
"""
OWLRL = """
import sys, time, owlrl, rdflib
start = time.perf_counter()
graph = rdflib.Graph().parse(sys.argv[1], format="xml")
owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(graph)
graph.serialize(sys.argv[2], "nt", encoding="utf-8")
print(time.perf_counter() - start)
"""
REASONABLE = """
import sys, reasonable
reasoner = reasonable.PyReasoner()
reasoner.load_file(sys.argv[1])
with open(sys.argv[2], "w") as file:
    file.writelines(f"{s.n3()} {p.n3()} {o.n3()} .\\n" for s, p, o in reasoner.reason())
"""
# After the Lehigh University Benchmark.
UNIVERSITY = """
@prefix : <http://example.org/university#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:Professor rdfs:subClassOf :Faculty . :Lecturer rdfs:subClassOf :Faculty .
:Faculty rdfs:subClassOf :Employee . :Employee rdfs:subClassOf :Person .
:FullProfessor rdfs:subClassOf :Professor . :AssociateProfessor rdfs:subClassOf :Professor .
:UndergraduateStudent rdfs:subClassOf :Student . :GraduateCourse rdfs:subClassOf :Course .
:Course rdfs:subClassOf :Work . :Department rdfs:subClassOf :Organization .
:University rdfs:subClassOf :Organization . :ResearchGroup rdfs:subClassOf :Organization .
:GraduateStudent rdfs:subClassOf :Person,
    [ a owl:Restriction ; owl:onProperty :takesCourse ; owl:someValuesFrom :GraduateCourse ] .
:Student owl:equivalentClass [ a owl:Class ; owl:intersectionOf (
    :Person [ a owl:Restriction ; owl:onProperty :takesCourse ; owl:someValuesFrom :Course ] ) ] .
:Chair owl:equivalentClass [ a owl:Class ; owl:intersectionOf (
    :Person [ a owl:Restriction ; owl:onProperty :headOf ; owl:someValuesFrom :Department ] ) ] .
:headOf rdfs:subPropertyOf :worksFor . :worksFor rdfs:subPropertyOf :memberOf .
:member owl:inverseOf :memberOf ; rdfs:domain :Organization ; rdfs:range :Person .
:degreeFrom owl:inverseOf :hasAlumnus ; rdfs:domain :Person ; rdfs:range :University .
:doctoralDegreeFrom rdfs:subPropertyOf :degreeFrom .
:undergraduateDegreeFrom rdfs:subPropertyOf :degreeFrom .
:subOrganizationOf a owl:TransitiveProperty ; rdfs:domain :Organization .
:teacherOf rdfs:domain :Faculty ; rdfs:range :Course .
:advisor rdfs:domain :Person ; rdfs:range :Professor .
:publicationAuthor rdfs:domain :Publication ; rdfs:range :Person .
:emailAddress rdfs:domain :Person . :telephone rdfs:domain :Person .
"""
UPSET = """
:Upset owl:equivalentClass [ owl:intersectionOf ( :Game
    [ owl:onProperty :winner ; owl:someValuesFrom :Amateur ]
    [ owl:onProperty :loser ; owl:someValuesFrom :Professional ] ) ] .
"""
QUERIES = {
    "a player's upsets": '?g a go:Upset ; go:playedBy/go:name "Cho Chikun"',
    "his games as a professional": '?g go:playedBy [ a go:Professional ; go:name "Cho Chikun" ]',
    "every upset": "?g a go:Upset",
}


def timed(*command):
    before = sum(os.times()[2:4])
    done = run(*command)
    return done, f"{done.seconds:.1f} s ({sum(os.times()[2:4]) - before:.1f} s of CPU)"


def pizza(folder):
    ours, theirs = (
        median_run(sys.executable, "-c", code, PIZZA, folder / "out.nt") for code in (OURS, OWLRL)
    )
    command = median_run(KOSUMI, "ontology", "infer", PIZZA, "-o", folder / "out.nt")
    for what, a, b in (
        ("after imports", float(ours.output), float(theirs.output)),
        ("whole process", command.seconds, theirs.seconds),
    ):
        print(f"pizza, {what}: {a:.2f} s, owlrl {b:.2f} s, {b / a:.1f} times")


def department(number, chance):
    """Its triples in Turtle, about 4,400 of them."""

    def iri(name):
        return f"<http://example.org/university{number // 20}/department{number}/{name}>"

    def university(n=None):
        return f"<http://example.org/university{chance.randrange(1000) if n is None else n}>"

    def person(name, kind):
        mail = f'"{name}@department{number}.example.org"'
        said = [f"a :{kind}", f':name "{name}"', f":emailAddress {mail}", ':telephone "555"']
        return [f"{iri(name)} {one}" for one in said]

    own = iri("")
    yield from (f"{own} a :Department", f"{own} :subOrganizationOf {university(number // 20)}")
    yield f"{iri('Teacher0')} :headOf {own}"
    for n in range(15):
        yield from (
            f"{iri(f'Group{n}')} {s}" for s in ("a :ResearchGroup", f":subOrganizationOf {own}")
        )
    for n in range(30):
        teacher = iri(f"Teacher{n}")
        yield from person(
            f"Teacher{n}", ("FullProfessor", "AssociateProfessor", "Lecturer")[n // 12]
        )
        yield from (f"{teacher} :worksFor {own}", f"{teacher} :doctoralDegreeFrom {university()}")
        for course, kind in ((f"Course{n}", "Course"), (f"Seminar{n}", "GraduateCourse")):
            yield from (f"{teacher} :teacherOf {iri(course)}", f"{iri(course)} a :{kind}")
        for paper in (iri(f"Teacher{n}/Paper{i}") for i in range(10)):
            yield from (f"{paper} a :Publication", f"{paper} :publicationAuthor {teacher}")
    for n in range(400):
        student, is_graduate = iri(f"Student{n}"), n % 4 == 0
        yield from person(f"Student{n}", f"{'G' if is_graduate else 'Underg'}raduateStudent")
        yield f"{student} :memberOf {own}"
        for course in chance.sample(range(30), 3):
            yield f"{student} :takesCourse {iri(('Course', 'Seminar')[is_graduate] + str(course))}"
        if is_graduate:
            yield f"{student} :advisor {iri(f'Teacher{chance.randrange(24)}')}"
            yield f"{student} :undergraduateDegreeFrom {university()}"


def write_universities(file, triples):
    chance = random.Random(0)
    stated = (line for n in itertools.count() for line in department(n, chance))
    with file.open("w") as out:
        out.write(UNIVERSITY)
        out.writelines(f"{line} .\n" for line in itertools.islice(stated, triples))


def universities(folder, triples="1000000"):
    """Each reads the file, closes it and writes N-Triples. Then ours does on ten times as much."""
    file, out = folder / "universities.ttl", folder / "out.nt"
    ours = (
        KOSUMI,
        "ontology",
        "infer",
        file,
        "-o",
        out,
        "--max-file-mb",
        4096,
        "--max-tuples",
        10**9,
    )
    theirs = (sys.executable, "-c", REASONABLE, file, out)
    for size, commands in ((int(triples), [ours, theirs]), (10 * int(triples), [ours])):
        write_universities(file, size)
        for name, command in zip(("Kosumi", "reasonable"), commands, strict=False):
            done, times = timed(*command)
            with out.open("rb") as closure:
                counts = collections.Counter(b"#Student> ." in line for line in closure)
            print(
                f"{size:,} triples, {name}: {times}, {done.megabytes:.0f} MB, "
                f"{counts.total():,} written, {counts[True]:,} lines end in Student"
            )


def hierarchy(folder, *files):
    """Of each file, or else of 60 random EL ontologies, which each side takes in one process."""
    batches = [[Path(file)] for file in files] or [[folder / f"{n}.ofn" for n in range(100, 160)]]
    for file in batches[0] if not files else ():
        file.write_text(hermit.random_el(int(file.stem), classes=40, axioms=50))
    for batch in batches:
        _, ours = timed(sys.executable, "-c", EACH, folder / "out.nt", *batch)
        done, theirs = timed(
            *hermit.hermit_command(), *(file.absolute().as_uri() for file in batch)
        )
        found = hermit.subsumptions_in((folder / "out.nt").read_text("utf-8"))
        expected = hermit.subsumptions(done.output)
        print(
            f"{batch[0].name if files else 'random'}: {ours}, HermiT "
            f"{theirs}; of its {len(expected):,} subsumptions "
            f"{len(expected - found)} are missed, and {len(found - expected)} are found besides"
        )


def queries(folder, db=None):
    if db is None:  # A few of the records are broken, so this exits with 1.
        games, db = DATA / "go" / "pro-games.tar.xz", folder / "games.db"
        subprocess.run([KOSUMI, "games", "import", games, "--db", db], capture_output=True)
    run(KOSUMI, "ontology", "copy", folder)
    ontology, rules = folder / "game-record.ttl", folder / "upsets.dl"
    ontology.write_text(ontology.read_text("utf-8") + UPSET, "utf-8")
    rules.write_text('.import "game-record.ttl" as go\n.printsize go.Upset')
    for name, pattern in QUERIES.items():
        text = f"SELECT ?g {{ {pattern} }}"
        done = median_run(
            KOSUMI, "games", "query", text, "--db", db, "--ontology", ontology, "--json"
        )
        print(f"{name}: {len(done.objects())} games, {done.seconds:.2f} s, {done.megabytes:.0f} MB")
    done = median_run(KOSUMI, "run", rules, "--db", db)
    print(
        f"by rule: {done.output.split()[-1]} games, {done.seconds:.2f} s, {done.megabytes:.0f} MB"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pizza, universities, hierarchy, queries)}
    for name in sys.argv[1:2] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch), *sys.argv[2:])
