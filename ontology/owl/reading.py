"""Reading an ontology with all that it imports. Only local files are read."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote, urlsplit

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place
from kosumi.base.files import check_access, read_bytes
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.ontology.owl.graph import Graph
from kosumi.ontology.owl.syntax.formats import RdfDocument, read_document, text_of_file
from kosumi.ontology.owl.terms import TYPE, iri_of, is_blank, is_named

SUFFIXES = (".ttl", ".owl", ".rdf", ".owx", ".nt")
# The ontologies that come with Kosumi, which can be imported with no copy of them.
_SHIPPED = {path.name: path for path in Path(__file__).parents[1].glob("*/*.ttl")}
_CATALOG = "catalog-v001.xml"


def read_ontology(
    paths: Sequence[Path], limits: Limits = DEFAULT_LIMITS, named_at: Place | None = None
) -> Graph:
    """`named_at` is the directive that asked for the files, if one did."""
    reader = _OntologyReader(limits)
    for path in paths:
        is_bare = path.parent == (Path(named_at.file).parent if named_at else Path())
        is_missing = is_bare and not os.path.lexists(path)
        reader.add(_SHIPPED.get(path.name, path) if is_missing else path, named_at)
    reader.add_imports()
    return reader.graph


def _names(document: RdfDocument) -> set[str]:
    """The IRIs by which it can be imported."""
    terms = [s for (s, p, o), _ in document.triples if (p, o) == (TYPE, "owl:Ontology")]
    terms += [o for (_, p, o), _ in document.triples if p == "owl:versionIRI"]
    return {iri_of(term).rstrip("#/") for term in terms if is_named(term)}


class _OntologyReader:
    """Adds documents to one graph, and finds the files that they import."""

    def __init__(self, limits: Limits) -> None:
        self.graph, self._limits = Graph(), limits
        self._documents: dict[Path, RdfDocument] = {}
        self._added: set[Path] = set()
        self._names: set[str] = set()
        self._imports: list[tuple[str, Place]] = []
        self._blank_nodes = 0

    def add(self, path: Path, named_at: Place | None) -> None:
        document, graph = self._document(path, named_at), self.graph
        if path.resolve() in self._added:
            return
        self._added.add(path.resolve())
        self._names |= _names(document)
        file = str(path)
        graph.files.append(file)
        graph.prefixes = document.prefixes | graph.prefixes
        graph.warnings += document.warnings
        if not document.triples:
            self._warn(Code.TOO_LITTLE_DATA, Place(file), "the file states nothing")
        terms = dict.fromkeys(term for triple, _ in document.triples for term in triple)
        nodes = enumerate(filter(is_blank, terms), self._blank_nodes)
        labels = {node: f"_:b{n}" for n, node in nodes}
        self._blank_nodes += len(labels)
        # The kernel holds text in Unicode's composed form.
        labels |= {t: normalize("NFC", t) for t in terms if not t.isascii() and not is_blank(t)}
        for (s, p, o), line in document.triples:
            triple = labels.get(s, s), labels.get(p, p), labels.get(o, o)
            graph.triples.setdefault(triple, (file, line))
            if p == "owl:imports" and is_named(o):
                self._imports.append((iri_of(o), Place(file, line)))

    def add_imports(self) -> None:
        for iri, place in self._imports:
            if iri.rstrip("#/") in self._names:
                continue
            if path := self._find(iri, place):
                self.add(path, place)
            else:
                cause = f"the import <{iri}> is not in a local file, so its axioms are missing"
                hint = f"put a copy beside this file, or name one in {_CATALOG}"
                self._warn(Code.AXIOM_LEFT_OUT, place, cause, hint)

    def _warn(self, code: Code, place: Place, cause: str, hint: str = "") -> None:
        self.graph.warnings.append(Diagnostic(code, place, cause, hint, "warning"))

    def _document(self, path: Path, named_at: Place | None) -> RdfDocument:
        if path not in self._documents:
            is_ours = path in _SHIPPED.values()
            data = path.read_bytes() if is_ours else read_bytes(path, self._limits, named_at)
            self._documents[path] = read_document(data, str(path))
        return self._documents[path]

    def _find(self, iri: str, place: Place) -> Path | None:
        """As Protégé does: by the catalog, and then by what the folder's files call themselves."""
        folder, name = Path(place.file).parent, iri.rstrip("#/")
        for path in (*self._catalogued(name, folder, place), *_as_file(iri)):
            check_access(path, place)
            if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on some bad names.
                return path
        last = unquote(re.split(r"[/:\\]", name)[-1])
        beside = [
            p for p in sorted(folder.glob("*")) if p.suffix.lower() in SUFFIXES and p.is_file()
        ]
        alike = [path for path in beside if last in (path.name, path.stem)]
        for path in (*alike, *beside, *_SHIPPED.values()):
            with suppress(KosumiError):
                if name in _names(self._document(path, place)):
                    return path
        shipped = _SHIPPED.get(last) if iri.startswith("file:") else None
        return next((path for path in alike if path.resolve() not in self._added), shipped)

    def _catalogued(self, name: str, folder: Path, place: Place) -> Iterator[Path]:
        if (catalog := folder / _CATALOG).is_file():
            from kosumi.ontology.owl.syntax import xml_tree

            text = text_of_file(read_bytes(catalog, self._limits, place), str(catalog))
            root = xml_tree.parse(text, str(catalog))
            for entry in root.iter("{*}uri"):
                if entry.get("name", "").rstrip("#/") == name:
                    target = entry.get("uri", "")
                    yield from _as_file(target) or [folder / unquote(target)]


def _as_file(iri: str) -> list[Path]:
    if not re.match(r"file:(/(?!/)|///)", iri):
        return []
    from urllib.request import url2pathname

    path = Path(url2pathname(urlsplit(iri).path))
    return [path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path]
