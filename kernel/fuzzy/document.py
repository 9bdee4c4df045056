"""FML bytes to an XML tree that is valid against `schemas/fml.xsd`.

Real files differ from the standard in letter case, namespace and encoding; those are put right
before validation. Entities are never expanded and nothing is fetched.
"""

import re
import threading
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

from lxml import etree

from kosumi.kernel.errors import Diagnostic, KosumiError, Place, error
from kosumi.kernel.files import decode, encoding_of

NAMESPACE = "http://www.ieee1855.org"
Element = Any
_XS = "{http://www.w3.org/2001/XMLSchema}"
_FREE_TEXT = ("name", "scale", "networkAddress")
_UNSUPPORTED = {
    "tsk": "TSK systems",
    "tsukamoto": "Tsukamoto systems",
    "anya": "AnYa systems",
    "aggregated": "aggregated variables",
    "circular": "circular definitions",
    "custom": "custom shapes",
    "fuzzycontroller": "files in the older FuzzyController dialect",
}
_validating = threading.Lock()  # A schema object keeps the errors of its last validation.


@dataclass(frozen=True)
class Document:
    root: Element
    file: str
    lines: list[str]

    def place(self, line: int | None, column: int = 0) -> Place:
        text = self.lines[line - 1] if line and line <= len(self.lines) else ""
        return Place(self.file, line or 0, column or len(text) - len(text.lstrip()) + 1, text)


def parse_document(data: bytes, file: str) -> Document:
    text = _text(data)
    if not text.strip():
        raise error(Place(file), "the file is empty")
    document = Document(None, file, text.split("\n"))
    body = re.sub(r"\A\s*<\?xml[^>]*\?>", lambda found: "\n" * found[0].count("\n"), text)
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        document = Document(etree.fromstring(body.encode(), parser), file, document.lines)
    except etree.XMLSyntaxError as problem:
        cause = re.sub(r", line \d+, column \d+$", "", problem.msg)
        raise error(document.place(*problem.position), f"not well-formed XML: {cause}") from None
    dtd = document.root.getroottree().docinfo.internalDTD
    if (dtd is not None and dtd.entities()) or list(document.root.iter(etree.Entity)):
        raise error(document.place(1), "XML entities are not expanded", "write their text out")
    _standardise(document)
    with _validating:
        schema = _schema()[0]
        if not schema.validate(document.root):
            raise KosumiError(
                *(
                    Diagnostic(document.place(entry.line), _plain(entry.message))
                    for entry in list(schema.error_log)[:20]
                )
            )
    return document


def _text(data: bytes) -> str:
    declared = re.match(rb"\s*<\?xml[^>]*encoding=[\"']([\w-]+)", data)
    if declared and encoding_of(data) == "cp1252":
        try:
            return decode(data.decode(declared[1].decode()).encode())
        except (LookupError, ValueError):
            pass
    return decode(data)


def _plain(message: str) -> str:
    return re.sub(r"\[facet '\w+'\] ", "", message.replace(f"{{{NAMESPACE}}}", ""))


@cache
def _schema() -> tuple[Any, dict[str, str]]:
    """The validator, and the schema's spelling of each name and keyword by its lower case."""
    tree = etree.fromstring((resources.files("kosumi.schemas") / "fml.xsd").read_bytes())
    words = [node.get("name") for node in tree.iter(f"{_XS}element", f"{_XS}attribute")]
    words += [node.get("value") for node in tree.iter(f"{_XS}enumeration")]
    spellings = {word.lower(): word for word in reversed([*filter(None, words), "true", "false"])}
    return etree.XMLSchema(tree), spellings


def _standardise(document: Document) -> None:
    spellings = _schema()[1]
    own = etree.QName(document.root).namespace
    standard_tags: set[str] = set()
    for element in list(document.root.iter(etree.Element)):
        if element.tag not in standard_tags:
            name = etree.QName(element)
            if name.namespace not in (own, NAMESPACE, None):  # Tools may add elements of their own.
                element.getparent().remove(element)
                continue
            _refuse_unsupported(name.localname, document.place(element.sourceline))
            element.tag = f"{{{NAMESPACE}}}{spellings.get(name.localname.lower(), name.localname)}"
            standard_tags.add(element.tag)
        if attributes := element.items():
            element.attrib.clear()
        for key, value in attributes:
            key = spellings.get(key.lower(), key)
            if key in _FREE_TEXT:
                element.set(key, value)
            elif not key.startswith("{") and (value.strip() or key != "modifier"):
                element.set(key, spellings.get(value.strip().lower(), value.strip()))


def _refuse_unsupported(tag: str, place: Place) -> None:
    for prefix, feature in _UNSUPPORTED.items():
        if tag.lower().startswith(prefix):
            raise error(place, f"{feature} are not supported", "Kosumi runs Mamdani systems")
