"""An ontology's picture and entities, and adding a class or a relation to its text."""

import json
import re
from pathlib import Path

from kosumi.app.studio import rulesets
from kosumi.app.studio.database import Row
from kosumi.app.studio.refusal import BAD_INPUT, Refusal
from kosumi.app.studio.tasks.context import Context
from kosumi.base.errors import did_you_mean
from kosumi.base.files import unsaved
from kosumi.ontology.owl.entities import CLASS, DATA, INDIVIDUAL, OBJECT, Entities
from kosumi.ontology.owl.picture import draw
from kosumi.ontology.owl.reading import read_ontology
from kosumi.ontology.owl.terms import TYPE, n_triples

_TYPES = {CLASS: "Class", OBJECT: "ObjectProperty", DATA: "DatatypeProperty"}
_DATATYPES = ("string", "integer", "decimal", "boolean", "dateTime")
_PREFIX = re.compile(r"^\s*@?prefix\s+([\w.-]*):\s*<([^>]*)>", re.I | re.M)


def view(context: Context, folder: Path, file: str, text: str, new: Row | None) -> Row:
    def read(text: str) -> Entities:
        with rulesets.within(folder), unsaved({folder / file: rulesets.as_utf8(text).decode()}):
            return Entities(read_ontology([folder / file], context.settings.limits))

    entities = read(text)
    if new:
        if not file.lower().endswith((".ttl", ".nt")):
            cause = "the form adds to Turtle only; Protégé can save the file as that"
            raise Refusal(BAD_INPUT, cause)
        text = f"{text.rstrip()}\n\n{_written(*_statements(entities, new), text)}\n"
        entities = read(text)
    listed = [{"name": e.name, "kind": e.kind} for e in entities.all if e.kind != INDIVIDUAL]
    return {"text": text, "svg": draw(entities.graph), "entities": listed, "datatypes": _DATATYPES}


def _statements(entities: Entities, new: Row) -> tuple[str, list[tuple[str, str]]]:
    """The new entity, and what is said of it, as N-Triples writes them."""
    kind, known = new["kind"], {(e.kind, e.name): f"<{e.iri}>" for e in entities.all}
    if any(name == new["name"] for _, name in known):
        raise Refusal(BAD_INPUT, f"the ontology already has '{new['name']}'")
    if not entities.namespace:
        raise Refusal(BAD_INPUT, "the ontology has no namespace: give it a line `@prefix : <…> .`")
    known |= {("datatype", name): f"xsd:{name}" for name in _DATATYPES}

    def named(of_kind: str, name: str) -> str:
        if (of_kind, name) not in known:
            hint = did_you_mean(name, (one for k, one in known if k == of_kind))
            raise Refusal(BAD_INPUT, f"there is no {of_kind} '{name}'. {hint}".strip())
        return known[of_kind, name]

    said = [(TYPE, f"owl:{_TYPES[kind]}")]
    said += [(TYPE, f"owl:{trait.title()}Property") for trait in new["traits"] if kind == OBJECT]
    links = {"parent": ("rdfs:subClassOf" if kind == CLASS else "rdfs:subPropertyOf", kind)}
    if kind != CLASS:
        links["domain"] = "rdfs:domain", CLASS
        links["range"] = "rdfs:range", "datatype" if kind == DATA else CLASS
    said += [(verb, named(of, new[key])) for key, (verb, of) in links.items() if new[key]]
    if new["comment"]:
        said.append(("rdfs:comment", json.dumps(new["comment"], ensure_ascii=False)))
    return f"<{entities.namespace}{new['name']}>", [(n_triples(p), n_triples(o)) for p, o in said]


def _written(subject: str, said: list[tuple[str, str]], text: str) -> str:
    """With the file's own prefixes. One that has none gets lines that N-Triples allows too."""
    if not (prefixes := dict(_PREFIX.findall(text))):
        return "\n".join(f"{subject} {verb} {value} ." for verb, value in said)

    def short(term: str) -> str:
        for prefix, namespace in prefixes.items():
            if found := re.fullmatch(rf"<{re.escape(namespace)}(\w+)>", term):
                return f"{prefix}:{found[1]}"
        return term

    pairs = [f"{'a' if p == n_triples(TYPE) else short(p)} {short(o)}" for p, o in said]
    return f"{short(subject)} " + " ;\n    ".join(pairs) + " ."
