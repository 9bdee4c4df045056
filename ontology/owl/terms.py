"""RDF terms as strings, which the rules of `rulesets/owl/` take as symbols.

A term is written as in N-Triples: `<iri>`, `_:node` or `"literal"^^<type>`. The standard
vocabularies are the exception, and go by their usual prefixes: `rdf:type`.
"""

import re
from functools import lru_cache

Triple = tuple[str, str, str]

STANDARD = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "swrl": "http://www.w3.org/2003/11/swrl#",
    "swrlb": "http://www.w3.org/2003/11/swrlb#",
}
SHACL = "http://www.w3.org/ns/shacl#"
OBO_NAMESPACE = "http://purl.obolibrary.org/obo/"
TYPE, THING, NOTHING, SAME_AS = "rdf:type", "owl:Thing", "owl:Nothing", "owl:sameAs"
# Each word stands for a kind of property, as Functional does for owl:FunctionalProperty.
CHARACTERISTICS = {"Functional", "InverseFunctional", "Reflexive", "Irreflexive"}
CHARACTERISTICS |= {"Symmetric", "Asymmetric", "Transitive"}
_PREFIXES = {namespace: prefix for prefix, namespace in STANDARD.items()}
_ESCAPED = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})
_LETTERS = dict(zip("tbnrf", "\t\b\n\r\f", strict=True))


def named(iri: str) -> str:
    namespace, mark, name = iri.rpartition("#")
    prefix = _PREFIXES.get(namespace + mark)
    return f"{prefix}:{name}" if prefix else f"<{iri}>"


def iri_of(term: str) -> str:
    if term[0] == "<":
        return term[1:-1]
    prefix, _, name = term.partition(":")
    return STANDARD[prefix] + name


def is_literal(term: str) -> bool:
    return term[0] == '"'


def is_plain(literal: str) -> bool:
    """Whether it is text that stands between its quotes just as it is."""
    return literal[-1] == '"' and "\\" not in literal


def is_blank(term: str) -> bool:
    return term[0] == "_"


def is_standard(term: str) -> bool:
    return term[0] not in '<"_'


def is_named(term: str) -> bool:
    return term[0] not in '"_'


def n_triples(term: str) -> str:
    return f"<{iri_of(term)}>" if is_standard(term) else term


def as_line(triple: Triple) -> str:
    return f"{' '.join(map(n_triples, triple))} .\n"


def literal(text: str, datatype: str = "xsd:string", language: str = "") -> str:
    quoted = f'"{text.translate(_ESCAPED)}"'
    if language:
        return f"{quoted}@{language.lower()}"
    return quoted if datatype == "xsd:string" else f"{quoted}^^{n_triples(datatype)}"


def literal_parts(term: str) -> tuple[str, str, str]:
    """Its text, datatype and language."""
    text, _, rest = term[1:].rpartition('"')
    if "\\" in text:
        text = re.sub(r"\\(u.{4}|U.{8}|.)", _unescaped, text)
    if rest.startswith("@"):
        return text, "rdf:langString", rest[1:]
    return text, named(rest[3:-1]) if rest else "xsd:string", ""


def _unescaped(found: re.Match[str]) -> str:
    return chr(int(found[1][1:], 16)) if found[1][1:] else _LETTERS.get(found[1], found[1])


@lru_cache(maxsize=2**14)
def split_iri(term: str) -> tuple[str, str]:
    """The namespace and the local name."""
    iri = iri_of(term)
    for mark in "#/:":
        if cut := iri.rstrip(mark).rfind(mark) + 1:
            return iri[:cut], iri[cut:]
    return "", iri


def escaped(iri: str) -> str:
    """As `named`, with the characters that an IRI cannot hold written as %XX."""
    unfit = r'[\x00-\x20<>"{}|^`\\\x7f]|%(?![0-9a-fA-F]{2})'
    return named(re.sub(unfit, lambda found: f"%{ord(found[0]):02X}", iri))
