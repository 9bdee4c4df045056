"""SPARQL over the stored games. What the query's patterns can match is derived and loaded, and
pyoxigraph then answers the query as it was written."""

import itertools
import math
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from concurrent.futures import Future
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pyoxigraph

from kosumi.base.codes import Code
from kosumi.base.containers import by_first
from kosumi.base.errors import Diagnostic, KosumiError, Place, did_you_mean, error
from kosumi.base.files import read_text
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.base.text import decode
from kosumi.ontology.games.naming import GAME_RECORD, NAMESPACE, term
from kosumi.ontology.games.narrowing import Narrowed
from kosumi.ontology.games.patterns import TOKEN, GraphPattern, Patterns
from kosumi.ontology.games.semijoins import Domains, reduce
from kosumi.ontology.games.sources import Archive, lacks_games
from kosumi.ontology.games.triples import Triples
from kosumi.ontology.games.view import StoreView
from kosumi.ontology.owl.entities import Entities
from kosumi.ontology.owl.profile import few_departures
from kosumi.ontology.owl.reading import read_ontology
from kosumi.ontology.owl.rules.horn import Goal, Row, is_variable, picker
from kosumi.ontology.owl.rules.specialise import Specialised
from kosumi.ontology.owl.terms import STANDARD, TYPE, is_blank, n_triples, named, split_iri
from kosumi.ontology.owl.values import NUMERIC, Value, family_of, parsed, term_of

Cell = str | int | float | bool | None
_T = TypeVar("_T")
_FIRST_TRIES = (3, 300)  # Games in which to look first, where any few answers will do.
_STACK = 255 * 2**20  # A long run of `||` or UNION is a deep tree to pyoxigraph.
_GRAPH_COLUMNS = ["subject", "predicate", "object"]
_UPDATES = ("INSERT", "DELETE", "LOAD", "CLEAR", "DROP", "CREATE")


class QueryAnswer(NamedTuple):
    """An individual is its local name, or else its IRI. A graph also comes as `n_triples` lines."""

    columns: list[str]
    rows: list[tuple[Cell, ...]]
    warnings: list[Diagnostic]
    n_triples: list[str] | None = None


def read_query(argument: str, limits: Limits) -> tuple[str, str]:
    """The text, and its name in messages, of a query given as itself, as a file or as `-`."""
    if argument == "-":
        return decode(sys.stdin.buffer.read(), "<query>"), "<query>"
    if "{" in argument or re.match(r"(?i)\s*(select|ask|describe|prefix)\s", argument):
        return argument, "<query>"
    return read_text(Path(argument), limits), argument


def query(
    archive: Archive,
    text: str,
    ontology: Path | None = None,
    limits: Limits = DEFAULT_LIMITS,
    file: str = "<query>",
) -> QueryAnswer:
    """Past `max_seconds` this raises, but a query that pyoxigraph has started runs on unseen."""
    entities = Entities(read_ontology([ontology or GAME_RECORD], limits))
    if term("Game") not in entities.classes:
        raise lacks_games(Place(str(ontology)))
    _check_nesting(text, limits, file)
    prefixes = entities.graph.prefixes | STANDARD | {"go": NAMESPACE}
    on_answers = replace(limits, max_tuples=archive.max_stored)
    run = partial(_run, _local(text, prefixes, file), prefixes, entities, on_answers, file)
    run(pyoxigraph.Store())  # For its syntax.
    try:
        patterns = Patterns(text, prefixes)
    except (LookupError, RecursionError):
        cause = "cannot tell which triples this query needs"
        raise error(Code.BAD_QUERY, file, cause, "simplify it") from None
    specialised = Specialised(entities, limits)
    program = Narrowed(specialised, archive.kind_of)
    sift = partial(_sifted, patterns.prefixes, entities.graph.spellings.keys())
    tries = [n for n in _FIRST_TRIES if patterns.enough is not None and n < archive.greatest_id]
    for part in (*(archive.among(range(1, n + 1)) for n in tries), archive):
        triples = Triples(specialised, StoreView(program, part, limits))
        rows = {row for some in _needed(patterns.root, {}, triples, sift) for row in some}
        answer = run(_loaded(sorted(triples.lines(rows), reverse=True)))
        if len(answer.rows) == patterns.enough:
            break
    if patterns.has_star and answer.n_triples is None:  # pyoxigraph goes by the alphabet.
        as_written = sorted(answer.columns, key=patterns.names.index)
        pick = picker([*map(answer.columns.index, as_written)])
        answer = QueryAnswer([*pick((*answer.columns,))], [*map(pick, answer.rows)], [])
    warnings = [*entities.graph.warnings, *specialised.warnings]
    warnings += few_departures(entities, specialised.axioms)
    return answer._replace(warnings=warnings + sorted(set(_unknown(patterns.root, entities, file))))


def _loaded(lines: Iterable[str]) -> pyoxigraph.Store:
    store, data = pyoxigraph.Store(), "".join(lines).encode(errors="replace")
    store.load(data, pyoxigraph.RdfFormat.N_TRIPLES, lenient=True)
    return store


def _check_nesting(text: str, limits: Limits, file: str) -> None:
    """pyoxigraph recurses on brackets, and cannot recover when its stack runs out."""
    steps = ((token in "([{") - (token in ")]}") for token in TOKEN.findall(text))
    if max(itertools.accumulate(steps), default=0) > limits.max_nesting:
        cause = f"the query is nested deeper than the limit of {limits.max_nesting}"
        raise error(Code.PAST_LIMIT, file, cause, "raise the limit with --max-nesting")


def _local(text: str, prefixes: Mapping[str, str], file: str) -> str:
    """The query, in which nothing can be read as SERVICE: pyoxigraph would call that address."""
    known = dict(prefixes) | dict(re.findall(r"(?i)prefix\s*([\w.-]*):\s*<([^>\s]*)>", text))

    def escaped(token: str) -> str:
        return re.sub("(?i)(?<=s)e(?=rvice)", lambda e: f"\\u{ord(e[0]):04X}", token)

    def refusal(found: re.Match[str], cause: str, hint: str = "") -> KosumiError:
        line = text.count("\n", 0, found.start()) + 1
        return error(Code.BAD_QUERY, Place(file, line), cause, hint)

    def harmless(found: re.Match[str]) -> str:
        token = found[0]
        if token.upper() in _UPDATES:
            raise refusal(found, "a query cannot change anything", "use SELECT, ASK or CONSTRUCT")
        if token[0] == "#":
            return ""
        if "service" not in token.lower() or token[0] in "?$":
            return token
        if token[0] in "<\"'":
            return escaped(token)
        prefix, _, name = token.partition(":")
        if "service" in name.lower() and prefix in known:
            return escaped(f"<{known[prefix]}{name}>")
        raise refusal(found, f"'{token}' is refused: a query reads this store, and no SERVICE")

    return TOKEN.sub(harmless, text)


def _needed(
    group: GraphPattern, outer: Domains, triples: Triples, sift: Callable[..., Set[Any]]
) -> Iterator[list[Row]]:
    """Lists of triples, among which are all that the group and its children can match."""
    domains = dict(outer)
    for name, listed in group.domains.items():
        domains[name] = listed & domains.get(name, listed)
    tests = by_first((name, f"FILTER({text})") for name, text in group.filters)
    sieves = {name: partial(sift, name, " ".join(texts)) for name, texts in tests.items()}
    for _, p, o in group.triples:
        values = triples.values(p) if o in sieves and o not in domains else None
        if values is not None:
            domains[o] = sieves.pop(o)(values)

    def choice(term: Any) -> frozenset[Any] | None:
        known = domains.get(term) if is_variable(term) else {term}
        return None if known is None else frozenset(known)

    atoms = [Goal((choice(p), choice(o)), (s, p, o)) for s, p, o in group.triples]
    reduced = reduce(triples, atoms, domains, sieves)
    yield from reduced
    for child, shared in group.children if all(reduced) else ():
        passed = {name: d for name, d in domains.items() if shared is None or name in shared}
        yield from _needed(child, passed, triples, sift)


def _sifted(
    prefixes: dict[str, str], stated: Set[Value], name: str, filters: str, things: Set[Any]
) -> set[Any]:
    """The things that pass the filters. Blank nodes and stated values are kept untested, since
    the query may see them spelt otherwise."""
    kept = {x for x in things if (x in stated if isinstance(x, Value) else is_blank(x))}
    listed = list(things - kept)
    written = (term_of(x) if isinstance(x, Value) else n_triples(x) for x in listed)
    store = _loaded(f"<n:{i}> <n:> {text} .\n" for i, text in enumerate(written))
    number = "?kosumi_number"
    text = _local(f"SELECT {number} {{ {number} <n:> {name} {filters} }}", prefixes, "<query>")
    solutions: Any = store.query(text, prefixes=prefixes)
    return kept | {listed[int(solution[0].value[2:])] for solution in solutions}


def _run(
    text: str, prefixes: dict[str, str], entities: Entities, limits: Limits, file: str, store: Any
) -> QueryAnswer:
    @cache
    def cell(node: Any) -> Cell:
        if isinstance(node, pyoxigraph.NamedNode):
            return node.value.removeprefix(NAMESPACE).removeprefix(entities.namespace) or node.value
        if not isinstance(node, pyoxigraph.Literal):
            return None if node is None else str(node)
        datatype = named(node.datatype.value)
        if family_of(datatype) not in (*NUMERIC, "xsd:boolean"):
            return node.value
        family, value = parsed(node.value, datatype)
        if isinstance(value, int):
            return value
        return float(value) if family in NUMERIC and math.isfinite(float(value)) else node.value

    def answer() -> QueryAnswer:
        found = store.query(text, prefixes=prefixes)
        if isinstance(found, pyoxigraph.QueryBoolean):
            return QueryAnswer(["answer"], [(bool(found),)], [])
        is_graph = isinstance(found, pyoxigraph.QueryTriples)
        columns = _GRAPH_COLUMNS if is_graph else [variable.value for variable in found.variables]
        rows, lines = [], []
        for row in found:
            rows.append(tuple(map(cell, row)))
            lines += [f"{row} ."] if is_graph else []
            if len(rows) > limits.max_tuples:
                cause = f"the query has more than {len(rows) - 1:,} answers"
                raise error(Code.PAST_LIMIT, file, cause, "add a LIMIT, or raise --max-stored")
        return QueryAnswer(columns, rows, [], lines if is_graph else None)

    try:
        return _within(limits.max_seconds, answer, file)
    except SyntaxError as problem:
        raise _syntax_error(str(problem), text, file) from None
    except (OSError, RuntimeError, UnicodeError) as problem:
        raise error(Code.BAD_QUERY, file, f"the query failed: {problem}") from None


def _within(seconds: float, work: Callable[[], _T], file: str) -> _T:
    """In a thread, since pyoxigraph heeds neither a clock nor Ctrl-C."""
    outcome: Future[_T] = Future()

    def do() -> None:
        try:
            outcome.set_result(work())
        except BaseException as problem:
            outcome.set_exception(problem.with_traceback(None))

    usual = threading.stack_size(_STACK)
    try:
        threading.Thread(target=do, daemon=True).start()
    finally:
        threading.stack_size(usual)
    try:
        return outcome.result(min(seconds, threading.TIMEOUT_MAX))
    except TimeoutError:
        hint = "join its patterns by shared variables, or raise the limit with --max-seconds"
        cause = f"the query took more than {seconds:g} s"
        raise error(Code.PAST_LIMIT, file, cause, hint) from None


def _syntax_error(message: str, text: str, file: str) -> KosumiError:
    found = re.match(r"(?s)error at (\d+):(\d+): (.*)", message)
    if not found:
        return error(Code.BAD_QUERY, file, f"this is not SPARQL: {message}")
    line, cause = int(found[1]), " ".join(found[3].split())
    place = Place(file, line, int(found[2]), "".join(text.split("\n")[line - 1 : line]))
    if "Prefix not found" in cause:
        cause = "a prefix before this point is not declared"
        return error(Code.BAD_QUERY, place, cause, "the games' is go:")
    return error(Code.BAD_QUERY, place, "this is not SPARQL" + f": {cause}" * (len(cause) < 160))


def _unknown(group: GraphPattern, entities: Entities, file: str) -> Iterator[Diagnostic]:
    for _, p, o in group.triples:
        used, known = (o, entities.classes) if p == TYPE else (p, entities.properties)
        if isinstance(used, str) and used[0] == "<" and used not in known:
            name, what = split_iri(used)[1], "class" if p == TYPE else "property"
            hint = did_you_mean(name, (split_iri(other)[1] for other in known))
            cause = f"the ontology has no {what} {used}"
            yield Diagnostic(Code.UNKNOWN_NAME, Place(file), cause, hint, "warning")
    for child, _ in group.children:
        yield from _unknown(child, entities, file)
