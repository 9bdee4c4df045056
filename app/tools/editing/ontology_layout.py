"""Ontologies in the one style: Turtle, N-Triples, RDF/XML and OWL/XML. No literal changes."""

import re
from collections.abc import Iterator
from contextlib import suppress

from lxml import etree
from pyoxigraph import BlankNode, RdfFormat, Triple, parse

from kosumi.app.tools.editing.markup import Node, looks_like_xml
from kosumi.app.tools.editing.turtle import format_turtle
from kosumi.app.tools.editing.xml_layout import lay_out, opening
from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, Place, error

_OTHER_SYNTAX = re.compile(r"(?:\s|#.*)*+(Prefix|Ontology)[ \t]*(\(|:\s)")


def format_ontology(text: str, file: str) -> str:
    """Raises KosumiError on a syntax error. OWL's functional and Manchester syntaxes stay as is."""
    if _OTHER_SYNTAX.match(text):
        return text
    if not looks_like_xml(text):
        try:
            all(_triples(text))
        except SyntaxError as problem:
            cause = re.sub(r"^Parser error[^:]*: ", "", problem.msg)
            raise _error(text, file, problem.lineno, problem.offset, cause) from None
        return format_turtle(text)
    parser = etree.XMLParser(resolve_entities=False, no_network=True, encoding="utf-8")
    try:
        etree.fromstring(text.encode(errors="replace"), parser)
    except etree.XMLSyntaxError as problem:
        cause = "not well-formed XML: " + re.sub(r", line \d+, column \d+$", "", problem.msg)
        line, column = problem.position
        raise _error(text, file, line, column, cause) from None
    return lay_out(text, _one_line, wraps=True)


def require_same_triples(old: str, new: str, file: str) -> None:
    """Line ends inside a Turtle literal are part of it, so making them uniform can change it."""
    if not (looks_like_xml(old) or _OTHER_SYNTAX.match(old)):
        with suppress(SyntaxError):
            if [*_triples(old)] == [*_triples(new)]:
                return
        hint = "give the whole file one kind of line end"
        cause = "formatting would change what this ontology says"
        raise error(Code.CANNOT_FORMAT, file, cause, hint)


def _triples(text: str) -> Iterator[tuple[object, ...]]:
    """Blank nodes are numbered as they come."""
    numbers: dict[BlankNode, int] = {}

    def plain(term: object) -> object:
        if isinstance(term, Triple):
            return tuple(map(plain, term))
        return numbers.setdefault(term, len(numbers)) if isinstance(term, BlankNode) else term

    data = text.encode(errors="replace")
    for quad in parse(data, RdfFormat.TURTLE, base_iri="file:///", lenient=True):
        yield tuple(map(plain, quad.triple))


def _error(text: str, file: str, line: int | None, column: int | None, cause: str) -> KosumiError:
    shown = "".join(text.split("\n")[(line or 1) - 1 :][:1])
    return error(Code.MALFORMED_FILE, Place(file, line or 1, column or 0, shown), cause)


def _one_line(node: Node, text: str) -> str | None:
    """Space is free only between the elements of one that is not an XML literal."""
    if node.opening.endswith("/>"):
        return f"{opening(node)}/>"
    parse_type = re.search(r"""parseType\s*=\s*["'](?!(Resource|Collection)["'])""", node.opening)
    has_text = any(not (c.name or c.is_remark or c.is_blank) for c in node.children)
    if parse_type or has_text or not any(child.name for child in node.children):
        return f"{opening(node)}>{text[node.inner : node.end]}</{node.name}>"
    return None
