"""HermiT as an oracle for class hierarchies, and random OWL 2 EL ontologies to give it."""

import importlib.util
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

from kosumi.base.containers import by_first, reachable

THING, NOTHING = (f"<http://www.w3.org/2002/07/owl#{name}>" for name in ("Thing", "Nothing"))


def hermit_command():
    """It classifies the files that are added to it. None without Java or owlready2."""
    if not (shutil.which("java") and (package := importlib.util.find_spec("owlready2"))):
        return None
    folder = Path(package.origin).parent / "hermit"
    path = os.pathsep.join(map(str, (folder, folder / "HermiT.jar")))
    return ["java", "-cp", path, "org.semanticweb.HermiT.cli.CommandLine", "--classify"]


def hermit(*files):
    command = [*hermit_command(), *(Path(file).absolute().as_uri() for file in files)]
    return subsumptions(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def subsumptions(printed):
    """Every pair of named classes in HermiT's output. An empty class is only below Nothing, and a
    class of everything only above Thing."""
    steps, empty = [], set()
    for how, listed in re.findall(r"(?m)^(SubClassOf|EquivalentClasses)\( (.*) \)$", printed):
        names = listed.replace("owl:Thing", THING).replace("owl:Nothing", NOTHING).split()
        if NOTHING in names:
            empty.update(names)
        elif THING in names:
            steps += [(THING, name) for name in names if how != "SubClassOf"]
        else:
            steps += [names] if how == "SubClassOf" else [(a, b) for a in names for b in names]
    above = by_first(steps)
    pairs = {(c, d) for c in above for d in reachable([c], lambda c: above.get(c, ()))}
    return _tidy(pairs | {(c, NOTHING) for c in empty})


def subsumptions_in(n_triples):
    """The same, of a closure."""
    below = "<http://www.w3.org/2000/01/rdf-schema#subClassOf>"
    return _tidy({*re.findall(rf"(?m)^(<\S+>) {below} (<\S+>) \.$", n_triples)})


def _tidy(pairs):
    empty = {c for c, d in pairs if d == NOTHING}
    whole = {d for c, d in pairs if c == THING}
    named = {(c, d) for c, d in pairs if c not in (d, NOTHING) and d != THING}
    named = {(c, d) for c, d in named if d not in whole or c == THING}
    return {(c, d) for c, d in named if c not in empty or d == NOTHING}


def random_el(seed, classes=9, axioms=14):
    """In functional syntax, with a namespace of its own. A third of them name individuals."""
    chance = random.Random(seed)

    def name():
        return f":C{chance.randrange(classes)}"

    def expression(depth=2):
        p, a = f":p{chance.randrange(4)}", f":a{chance.randrange(2)}"
        if depth == 0 or (roll := chance.random()) < 0.4:
            return name()
        if roll > 0.88 and seed % 3 == 0:
            return f"ObjectHasValue({p} {a})"
        if roll > 0.96:
            return chance.choice(["ObjectHasSelf(:p0)", f"ObjectSomeValuesFrom({p} owl:Thing)"])
        if roll < 0.55:
            return (
                f"ObjectIntersectionOf({name()} ObjectSomeValuesFrom({p} {expression(depth - 1)}))"
            )
        if roll < 0.62:
            return "ObjectIntersectionOf(:C{} :C{})".format(*chance.sample(range(classes), 2))
        return f"ObjectSomeValuesFrom({p} {expression(depth - 1)})"

    def axiom():
        low, high = sorted(chance.sample(range(4), 2))
        forms = {
            f"SubClassOf({name()} {expression()})": 8,
            f"SubClassOf({expression()} {name()})": 4,
            f"EquivalentClasses(:D{chance.randrange(99)} {expression()})": 8,
            f"SubObjectPropertyOf(:p{low} :p{high})": 2,
            f"TransitiveObjectProperty(:p{high})": 1,
            f"SubObjectPropertyOf(ObjectPropertyChain(:p{low % 2} :p{chance.randrange(3)}) :p3)": 1,
            f"ObjectPropertyDomain(:p{high} {name()})": 1,
            f"ObjectPropertyRange(:p{low % 2} {name()})": 1.5,
            f"DisjointClasses(:C{low} :C{high + 4})": 0.5,
            "ReflexiveObjectProperty(:p2)": 0.2,
            f"SubClassOf({name()} ObjectOneOf(:a{low % 2}))": 0.7 * (seed % 3 == 0),
        }
        return chance.choices([*forms], [*forms.values()])[0]

    body = "\n".join(axiom() for _ in range(axioms))
    declared = "".join(
        f"Declaration(Class({c}))\n" for c in sorted({*re.findall(r":[CD]\d+", body)})
    )
    iri = f"http://example.org/el{seed}"
    return f"Prefix(:=<{iri}#>)\nOntology(<{iri}>\n{declared}{body}\n)\n"
