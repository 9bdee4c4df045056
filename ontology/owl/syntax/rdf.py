"""Turtle, RDF/XML and JSON-LD, which pyoxigraph reads."""

import io
import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, chain, count, islice
from operator import methodcaller
from types import SimpleNamespace
from typing import Any, NamedTuple

import pyoxigraph

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, Place, error
from kosumi.base.limits import check_time
from kosumi.ontology.owl.terms import Triple, escaped, n_triples, named

RdfFormat = pyoxigraph.RdfFormat
_AT_A_TIME = 10_000


class RdfDocument(NamedTuple):
    """`rows` has three places in `terms` for each triple, and `line` gives the nth triple's line.
    Blank nodes may have any labels."""

    terms: list[str]
    rows: Sequence[int]
    line: Callable[[int], int]
    prefixes: dict[str, str]
    warnings: list[Diagnostic]

    def having(self, term: str) -> Iterator[tuple[int, Triple]]:
        """The triples that have this term, each with its number."""
        if term in self.terms:
            number, terms, rows = self.terms.index(term), self.terms, self.rows
            for row in (i // 3 for i, other in enumerate(rows) if other == number):
                yield (
                    row,
                    (terms[rows[3 * row]], terms[rows[3 * row + 1]], terms[rows[3 * row + 2]]),
                )


def numbered(triples: Iterable[Sequence[str]]) -> tuple[list[str], Sequence[int]]:
    """The terms and the rows of a document."""
    numbers = defaultdict[str, int](count().__next__)
    rows = array("i", map(numbers.__getitem__, chain.from_iterable(triples)))
    return [*numbers], rows


def read_lines(text: str, syntax: RdfFormat, file: str, base: str) -> RdfDocument:
    """pyoxigraph reports no lines, but it hands over each triple as soon as it can. So it is given
    a line at a time, and the last that it has read is the triple's."""
    data = io.BytesIO(text.encode())
    feed = SimpleNamespace(read=data.readline, tell=data.tell)
    try:
        document = _parsed(feed, syntax, file, base)
    except SyntaxError as problem:
        line = problem.lineno or data.getvalue().count(b"\n", 0, data.tell() - 1) + 1
        raise _malformed(problem, file, text, line, problem.offset or 0) from None
    ends = cache(lambda: array("q", accumulate(map(len, io.BytesIO(data.getvalue())))))
    return document._replace(line=lambda row: bisect_left(ends(), document.line(row)) + 1)


def read_pieces(pieces: list[tuple[bytes, int]], text: str, file: str, base: str) -> RdfDocument:
    """RDF/XML, given as pieces with their lines. Protégé saves names with spaces and the like, so
    those are let through with a warning."""
    warnings: list[Diagnostic] = []
    while True:
        feed = _Feed(pieces)
        try:
            found = _parsed(feed, RdfFormat.RDF_XML, file, base, lenient=bool(warnings))
            return found._replace(warnings=warnings)
        except SyntaxError as problem:
            refusal = _malformed(problem, file, text, feed.tell(), 0)
            place, cause = refusal.first.place, refusal.first.cause
            if warnings or not re.search("IRI|language tag|NCName|XML name", cause):
                raise refusal from None
            hint = "such names are kept"
            warnings.append(Diagnostic(Code.MALFORMED_FILE, place, cause, hint, "warning"))


class _Feed:
    """A file that gives one piece at a time, and tells that piece's line."""

    def __init__(self, pieces: Iterable[tuple[bytes, int]]) -> None:
        self._pieces, self._rest, self._line = iter(pieces), memoryview(b""), 1

    def read(self, size: int) -> bytes:
        if not self._rest:
            piece, self._line = next(self._pieces, (b"", self._line))
            self._rest = memoryview(piece)
        taken, self._rest = self._rest[:size], self._rest[size:]
        return bytes(taken)

    def tell(self) -> int:
        return self._line


def _parsed(
    feed: Any, syntax: RdfFormat, file: str, base: str, lenient: bool = False
) -> RdfDocument:
    """Its `line` gives what the feed told at each triple. The loops over triples are all in C."""
    parser, told = pyoxigraph.parse(feed, syntax, base_iri=base, lenient=lenient), array("q")
    quads: Iterable[Any] = (q.triple for q in parser) if syntax == RdfFormat.JSON_LD else parser
    pairs: Any = zip(map(_mended if lenient else str, quads), iter(feed.tell, None), strict=False)

    def blocks() -> Iterator[Iterator[list[str]]]:
        while block := [*chain.from_iterable(islice(pairs, _AT_A_TIME))]:
            told.extend(block[1::2])
            yield map(methodcaller("split", " ", 2), block[::2])
            check_time(Place(file))

    terms, rows = numbered(chain.from_iterable(blocks()))
    if any(term.startswith("<<") for term in terms):
        raise SyntaxError("a triple as a term, from RDF 1.2, has no meaning in OWL")
    terms = [named(t[1:-1]) if t.startswith("<http://www.w3.org/") else t for t in terms]
    return RdfDocument(terms, rows, told.__getitem__, dict(parser.prefixes), [])


def _mended(quad: Any) -> str:
    return " ".join(
        n_triples(escaped(node.value)) if isinstance(node, pyoxigraph.NamedNode) else str(node)
        for node in quad.triple
    )


def _malformed(problem: SyntaxError, file: str, text: str, line: int, column: int) -> Any:
    lines = text.split("\n")
    line = min(line, len(lines))
    cause, hint = re.sub(r"^Parser error [^:]*: ", "", problem.msg), ""
    if re.search("(?i)remote context|LoadDocumentCallback", cause):
        cause = "the @context is in another document, and nothing is fetched"
        hint = "put that document's context in place of its address"
    place = Place(file, line, column, lines[line - 1])
    return error(Code.MALFORMED_FILE, place, cause[:1].lower() + cause[1:], hint)
