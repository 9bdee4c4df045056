"""XML as a tree with lines. Entities of the file's own are expanded, and nothing is fetched."""

import re
from typing import Any

from lxml import etree

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.base.files import decode, encoding_of

Element = Any


def parse(data: bytes, file: str) -> tuple[Element, list[str]]:
    """The root, and the lines of the text. A file that is cut off is an error."""
    text = _decoded(data)
    lines = text.split("\n")
    body = re.sub(r"\A\s*<\?xml[^>]*\?>", lambda found: "\n" * found[0].count("\n"), text)
    parser = etree.XMLParser(
        resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        return etree.fromstring(body.encode(), parser), lines
    except etree.XMLSyntaxError as problem:
        line, column = problem.position
        cause = re.sub(r",? line \d+, column \d+$", "", problem.msg).strip()
        is_last = not "".join(lines[line:]).strip()
        place = Place(file, line, column, "".join(lines[line - 1 : line]))
        hint = "the file seems to be cut off" if is_last else ""
        raise error(Code.MALFORMED_FILE, place, f"not well-formed XML: {cause}", hint) from None


def _decoded(data: bytes) -> str:
    """Editors convert a file to Unicode and leave its declaration as it was."""
    declared = re.match(rb"\s*<\?xml[^>]*encoding=[\"']([\w-]+)", data)
    if declared and encoding_of(data) == "cp1252":
        try:
            return decode(data.decode(declared[1].decode()).encode())
        except (LookupError, ValueError):
            pass
    return decode(data)


def local(element: Element) -> str:
    name: str = element.tag.rpartition("}")[2]
    return name


def pieces(root: Element) -> list[tuple[bytes, int]]:
    """The tree as plain UTF-8, cut before each start tag, with that tag's line in the file."""
    parts = re.split(rb"(?=<[^/])", etree.tostring(root, encoding="utf-8"))[1:]
    return [(part, e.sourceline or 1) for part, e in zip(parts, root.iter("*"), strict=True)]
