"""Telling a document's syntax by its content, and reading it."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyoxigraph

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, Place, error
from kosumi.base.text import decode
from kosumi.ontology.owl.terms import STANDARD, Triple, escaped, named

_XML = re.compile(
    r"\s*<(?:[?!]|[\w.-]+(?::[\w.-]+)?(?:\s+[\w:.-]+\s*(?:=|\Z)|\s*\Z))|\s*<(?:html|Ontology)>"
)
_OTHER_SYNTAXES = {
    r"(Prefix|Ontology)\s*\(": "OWL's functional syntax",
    r"(Prefix|Ontology):\s": "Manchester syntax",
    r"format-version:": "OBO",
    r'(\[\s*)?\{\s*"': "JSON-LD",
}


class RdfDocument(NamedTuple):
    """Its blank nodes may have any labels."""

    triples: list[tuple[Triple, int]]
    prefixes: dict[str, str]
    warnings: list[Diagnostic]


def text_of_file(data: bytes, file: str) -> str:
    """XML declares its own encoding."""
    declared = re.match(rb"\s*<\?xml[^>]*encoding\s*=\s*[\"']([\w.-]+)", data)
    return decode(data, file, declared[1].decode() if declared else None)


def read_document(data: bytes, file: str) -> RdfDocument:
    text, base = text_of_file(data, file), Path(file).absolute().as_uri()
    if not text.strip():
        raise error(Code.TOO_LITTLE_DATA, file, "the file is empty")
    start = re.sub(r"(?m)^\s*#.*", "", text[:20_000]).lstrip()
    for pattern, name in _OTHER_SYNTAXES.items():
        if re.match(pattern, start):
            hint = "save it as Turtle, RDF/XML or OWL/XML"
            raise error(Code.UNKNOWN_FORMAT, file, f"this is {name}, which is not read", hint)
    lines = text.split("\n")
    if not _XML.match(text[:20_000]):
        pieces = [(f"{line}\n".encode(), number) for number, line in enumerate(lines, 1)]
        return _parsed(pieces, pyoxigraph.RdfFormat.TURTLE, file, base, lines)
    from kosumi.ontology.owl.syntax import owl_xml, xml_tree  # lxml is slow to import.

    root = xml_tree.parse(text, file)
    if owl_xml.is_owl_xml(root):
        owl = owl_xml.Translation(root, file, base)
        return RdfDocument(owl.triples, owl.prefixes, owl.warnings)
    if not any(STANDARD["rdf"] in name for name in (root.tag, *root.attrib)):
        cause = f"the XML starts with <{xml_tree.local(root)}>, and is neither RDF/XML nor OWL/XML"
        raise error(Code.UNKNOWN_FORMAT, Place(file, root.sourceline), cause)
    found = _parsed(xml_tree.pieces(root), pyoxigraph.RdfFormat.RDF_XML, file, base, lines)
    return found._replace(prefixes={name or "": iri for name, iri in root.nsmap.items()})


class _Feed:
    """A file that gives one piece at a time. pyoxigraph reports no lines, but it hands over each
    triple as soon as it can, so the piece that it read last has the triple's line."""

    def __init__(self, pieces: Iterable[tuple[bytes, int]]) -> None:
        self._pieces, self._rest, self.line = iter(pieces), memoryview(b""), 1

    def read(self, size: int) -> bytes:
        if not self._rest:
            piece, self.line = next(self._pieces, (b"", self.line))
            self._rest = memoryview(piece)
        taken, self._rest = self._rest[:size], self._rest[size:]
        return bytes(taken)


def _parsed(
    pieces: list[tuple[bytes, int]], syntax: Any, file: str, base: str, lines: list[str]
) -> RdfDocument:
    """Protégé saves names with spaces and the like, so those are let through with a warning."""
    warnings: list[Diagnostic] = []
    for lenient in (False, True):
        feed: Any = _Feed(pieces)
        parser = pyoxigraph.parse(feed, syntax, base_iri=base, lenient=lenient)
        try:
            triples = [
                (triple, feed.line) for triple in _triples(parser, escaped if lenient else named)
            ]
            return RdfDocument(triples, dict(parser.prefixes), warnings)
        except SyntaxError as problem:
            is_turtle = syntax == pyoxigraph.RdfFormat.TURTLE
            line = min((problem.lineno if is_turtle else None) or feed.line, len(lines))
            column = (problem.offset or 0) if is_turtle else 0
            place = Place(file, line, column, lines[line - 1])
            cause = re.sub(r"^Parser error [^:]*: ", "", problem.msg)
            cause = cause[:1].lower() + cause[1:]
            if lenient or is_turtle or not re.search("IRI|language tag|NCName|XML name", cause):
                raise error(Code.MALFORMED_FILE, place, cause) from None
            hint = "such names are kept"
            warnings.append(Diagnostic(Code.MALFORMED_FILE, place, cause, hint, "warning"))
    raise AssertionError


def _triples(parser: Iterable[Any], of_iri: Callable[[str], str]) -> Iterator[Triple]:
    terms: dict[Any, str] = {}

    def term(node: Any) -> str:
        if isinstance(node, pyoxigraph.Triple):
            raise SyntaxError("a triple as a term, from RDF 1.2, has no meaning in OWL")
        terms[node] = of_iri(node.value) if isinstance(node, pyoxigraph.NamedNode) else str(node)
        return terms[node]

    for s, p, o, _ in parser:
        yield terms.get(s) or term(s), terms.get(p) or term(p), terms.get(o) or term(o)
