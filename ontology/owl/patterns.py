"""The triple patterns of a SPARQL query, which say what must be loaded for it.

pyoxigraph checks and answers the query, but does not show what it parsed. A variable here is a
string that starts with `?`, a literal is a `Value`, and anything else is a term.
"""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin

from kosumi.ontology.owl.rules.horn import Row, is_variable
from kosumi.ontology.owl.terms import TYPE, literal_parts, named
from kosumi.ontology.owl.values import TAGGED, Value, parsed

_LETTER = r"(?:[\w-]|[^\x00-\xb6]|%[0-9a-fA-F]{2}|\\[^uU\s])"
TOKEN = re.compile(
    r"#[^\n\r]*|<[^<>\"{}|^`\x00-\x20]*>"
    r'|"""(?:"{0,2}(?:[^"\\]|\\.))*"""|"(?:[^"\\\n\r]|\\.)*"'
    r"|'''(?:'{0,2}(?:[^'\\]|\\.))*'''|'(?:[^'\\\n\r]|\\.)*'"
    r"|[?$]\w+|@[a-zA-Z]+(?:-[a-zA-Z0-9]+)*|\^\^|&&|\|\||[<>!]="
    r"|[-+]?(?:(?:\d+\.?\d*|\.\d+)[eE][-+]?\d+|\d*\.\d+|\d+)"
    rf"|(?:[^\W\d](?:[\w.-]{{0,100}}[\w-])?)?:(?:\.*(?:{_LETTER}|:))*|\w+|\S",
    re.DOTALL,
)
# With none of these, fewer triples give some of the same answers.
_NOT_MONOTONE = {"OPTIONAL", "MINUS", "EXISTS", "ORDER", "GROUP", "OFFSET", "COUNT", "SUM", "MIN"}
_NOT_MONOTONE |= {"MAX", "AVG", "SAMPLE", "GROUP_CONCAT", "HAVING", "DESCRIBE", "CONSTRUCT"}
_UNSTEADY = {"EXISTS", "RAND", "NOW", "UUID", "STRUUID", "BNODE", "IRI", "URI"}
WITHIN = "rdfs:subClassOf*"  # As a predicate, for the common `a/rdfs:subClassOf*`.


@dataclass
class GraphPattern:
    """Every solution meets `triples`, `domains` and `filters`, which are each on one variable.

    Each child comes with the variables whose domains may narrow it, or None for all.
    """

    triples: list[Row] = field(default_factory=list)
    domains: dict[str, set[Any]] = field(default_factory=dict)
    filters: list[tuple[str, str]] = field(default_factory=list)
    children: list[tuple["GraphPattern", set[str] | None]] = field(default_factory=list)

    def variables(self) -> set[str]:
        return {term for triple in self.triples for term in triple if is_variable(term)}

    def all_triples(self) -> Iterator[Row]:
        """Its own, and those of all the patterns below it."""
        yield from self.triples
        for child, _ in self.children:
            yield from child.all_triples()


class Patterns:
    """Reads a query that is known to be valid into a tree of patterns, `root`.

    `enough` is its LIMIT, if any answers of that number will do, and otherwise None.
    """

    def __init__(self, text: str, prefixes: Mapping[str, str]) -> None:
        tokens = [token for token in TOKEN.findall(text) if token[0] != "#"]
        words = [token.upper() for token in tokens]
        self._tokens, self._fresh = ["", *reversed(tokens)], map("? {}".format, itertools.count())
        self.prefixes, self._base = dict(prefixes), ""
        self.root = self._query()
        self.names = [token[1:] for token in tokens if token[0] in "?$"]
        self.has_star = "SELECT" in words and "*" in words[words.index("SELECT") :][1:3]
        self.names_hierarchy = any(re.search(r"(subClassOf|equivalentClass)>?$", t) for t in tokens)
        self.enough = None
        if _NOT_MONOTONE.isdisjoint(words) and words.count("SELECT") == 1 and "LIMIT" in words:
            self.enough = int(tokens[words.index("LIMIT") + 1])

    def predicates(self) -> set[str] | None:
        """Those of the triples that the query can match. None is any."""
        found = {p for _, p, _ in self.root.all_triples()}
        return None if any(map(is_variable, found)) else found

    def _next(self) -> str:
        return self._tokens[-1].upper()

    def _take(self, *wanted: str) -> str:
        return "" if wanted and self._next() not in wanted else self._tokens.pop()

    def _query(self) -> GraphPattern:
        """Up to the end, or to the brace that closes a subquery."""
        whole, described = GraphPattern(), []
        while self._next() not in ("", "}"):
            if self._next() == "{":
                whole.children.append((self._group(), set()))
            elif self._take("PREFIX"):
                name = self._take()[:-1]
                self.prefixes[name] = self._iri(self._take())
            elif self._take("BASE"):
                self._base = self._iri(self._take())
            elif self._take("VALUES"):
                self._values(GraphPattern())
            elif self._take("DESCRIBE"):
                while self._next()[:1] in ("?", "$", "<") or ":" in self._next():
                    described.append(self._term())
                described += ["*"] * bool(self._take("*"))
            elif self._take().upper() == "CONSTRUCT" and self._next() == "{":
                self._group()
        where = whole.children[0][0] if whole.children else whole
        for term in described:
            for subject in where.variables() if term == "*" else [term]:
                about = GraphPattern([(subject, next(self._fresh), next(self._fresh))])
                parent = where if is_variable(subject) else whole
                parent.children.append((about, where.variables()))
        return whole

    def _group(self) -> GraphPattern:
        self._take()
        group = self._query() if self._next() == "SELECT" else GraphPattern()
        in_filters: list[GraphPattern] = []
        while not self._take("}"):
            if self._take("OPTIONAL", "MINUS"):
                group.children.append((self._group(), group.variables()))
            elif self._next() == "{":
                group.children.append((self._group(), None))
            elif self._take("GRAPH"):
                self._term()
            elif self._take("VALUES"):
                self._values(group)
            elif self._take("FILTER"):
                self._filter(self._expression(in_filters), group)
            elif self._take("BIND"):
                inner: list[GraphPattern] = []
                self._expression(inner)
                group.children += [(child, group.variables()) for child in inner]
            elif self._take("LATERAL"):
                group.children.append((self._group(), set()))
            elif not self._take(".", "UNION"):
                self._properties(self._node(group), group)
        group.children += [(child, group.variables()) for child in in_filters]
        return group

    def _expression(self, groups: list[GraphPattern]) -> list[str]:
        tokens, depth = [], 0
        while True:
            if self._next() == "{":
                groups.append(self._group())
                tokens.append("{}")
            else:
                tokens.append(self._take())
                depth += (tokens[-1] == "(") - (tokens[-1] == ")")
            if depth == 0 and tokens[-1] in (")", "{}"):
                return tokens

    def _filter(self, tokens: list[str], group: GraphPattern) -> None:
        """Each part of an `&&` stands alone. With a BASE, none can."""
        parts = _split(tokens[1:-1], "&&") if tokens[0] == "(" else [tokens]
        if tokens[0] == "(" and len(_split(tokens[1:-1], "||")) > 1:
            parts = [tokens]
        for part in parts if not self._base else ():
            names = {f"?{token[1:]}" for token in part if token[0] in "?$"}
            if len(names) == 1 and _UNSTEADY.isdisjoint(map(str.upper, part)):
                group.filters.append((names.pop(), " ".join(part)))

    def _values(self, group: GraphPattern) -> None:
        names, terms = [], []
        while not self._take("{"):
            names += [] if self._take("(", ")") else [self._term()]
        while not self._take("}"):
            if not self._take("(", ")"):
                terms.append(None if self._take("UNDEF") else self._term())
        for i, name in enumerate(names):
            if None not in (column := set(terms[i :: len(names)])):
                group.domains[name] = column

    def _properties(self, subject: Any, group: GraphPattern) -> None:
        while self._next()[:1] in ("?", "$", "<", "^", "!", "(") or self._is_name():
            steps = [[self._take()]] if self._next()[0] in "?$" else self._path()
            while True:
                ends = [subject, *(next(self._fresh) for _ in steps[1:]), self._node(group)]
                for step, (start, end) in zip(steps, itertools.pairwise(ends), strict=True):
                    self._add_step(step, start, end, group)
                if not self._take(","):
                    break
            if not self._take(";"):
                return
            while self._take(";"):
                pass

    def _is_name(self) -> bool:
        return self._tokens[-1] == "a" or ":" in self._next()

    def _path(self) -> list[list[str]]:
        """The steps of its sequence."""
        tokens, depth, wants_more = [], 0, True
        while wants_more or depth or self._next() in ("/", "|", "*", "+", "?"):
            tokens.append(self._take())
            depth += (tokens[-1] == "(") - (tokens[-1] == ")")
            wants_more = tokens[-1] in ("/", "|", "^", "!", "(")
        return _split(tokens, "/") if len(_split(tokens, "|")) == 1 else [tokens]

    def _add_step(self, step: list[str], start: Any, end: Any, group: GraphPattern) -> None:
        marks = {token for token in step if len(token) == 1 and token not in "a:"}
        names = [self._simple(token) for token in step if token not in marks]
        if step[0] == "^" and len(step) == 2:
            group.triples.append((end, names[0], start))
        elif len(step) == 1:
            group.triples.append((start, names[0], end))
        else:
            any_of = next(self._fresh)
            domains = {} if "!" in marks else {any_of: set(names)}
            if marks <= {"(", "|", ")"}:
                group.triples.append((start, any_of, end))
                group.domains |= domains
                return
            whole = GraphPattern([(next(self._fresh), any_of, next(self._fresh))], domains)
            group.children.append((whole, set()))
            follows_a_type = group.triples and group.triples[-1][1:] == (TYPE, start)
            if follows_a_type and step[1:] == ["*"] and names == ["rdfs:subClassOf"]:
                group.triples.append((start, WITHIN, end))

    def _node(self, group: GraphPattern) -> Any:
        node = next(self._fresh)
        if self._take("["):
            self._properties(node, group)
            self._take("]")
        elif self._take("("):
            while not self._take(")"):
                self._node(group)
            cells = [(next(self._fresh), f"rdf:{p}", next(self._fresh)) for p in ("first", "rest")]
            group.children += [(GraphPattern([cell]), set()) for cell in cells]
        else:
            return self._term()
        return node

    def _term(self) -> Any:
        token = self._take()
        if token[0] not in "\"'":
            return self._simple(token)
        quotes = 3 if token[:3] in ('"""', "'''") else 1
        text = literal_parts(f'"{token[quotes:-quotes]}"')[0]
        if self._next()[:1] == "@":
            return Value(TAGGED, (text, self._take()[1:].lower()))
        return parsed(text, self._simple(self._take()) if self._take("^^") else "xsd:string")

    def _simple(self, token: str) -> Any:
        if token[0] in "?$" or token.startswith("_:"):
            return f"?{token[1:]}"
        if token[0] == "<" or ":" in token:
            return named(self._iri(token))
        if token.lower() in ("true", "false"):
            return parsed(token.lower(), "xsd:boolean")
        is_double = "e" in token.lower()
        return TYPE if token == "a" else parsed(token, "xsd:double" if is_double else "xsd:decimal")

    def _iri(self, token: str) -> str:
        if token[0] == "<":
            iri = literal_parts(f'"{token[1:-1]}"')[0]
            is_absolute = re.match(r"[\w+.-]+:", iri)
            return iri if is_absolute else urljoin(self._base, iri) + "#" * iri.endswith("#")
        prefix, _, name = token.partition(":")
        return self.prefixes[prefix] + name.replace("\\", "")


def _split(tokens: list[str], between: str) -> list[list[str]]:
    """At each such token that is outside all brackets."""
    parts: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token == "(") - (token == ")")
        parts.append([]) if token == between and not depth else parts[-1].append(token)
    return parts
