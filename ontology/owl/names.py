"""What people call an ontology's terms: labels, local names and prefixed names."""

import os
import re
from collections.abc import Iterator
from functools import cache, cached_property
from operator import itemgetter

from kosumi.base.containers import by_first
from kosumi.ontology.owl.graph import Graph
from kosumi.ontology.owl.terms import (
    OBO_NAMESPACE,
    STANDARD,
    is_literal,
    is_named,
    literal_parts,
    split_iri,
)

_LABELS = ("rdfs:label", "<http://www.w3.org/2004/02/skos/core#prefLabel>")
_OPAQUE = re.compile(r"\d{3}|^.?\d+$|\d[A-Za-z]+\d")  # As BFO_0000050, Q42 and R7xg2Bv are.


def users_languages() -> list[str]:
    """Such as `pt-br`, the most wanted first, from the variables that gettext reads."""
    settings = map(os.environ.get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    locales = next(filter(None, settings), "").lower().replace("_", "-").split(":")
    return [re.split("[.@]", locale)[0] for locale in locales]


def short_name(term: str) -> str:
    if is_literal(term):
        text, datatype, language = literal_parts(term)
        is_bare = text.strip("+-.0123456789") in ("", "true", "false")
        if is_bare and datatype in ("xsd:integer", "xsd:decimal", "xsd:boolean"):
            return text or '""'
        is_plain = language or datatype == "xsd:string"
        return term if is_plain else f"{term.rpartition('^^')[0]}^^{short_name(datatype)}"
    return split_iri(term)[1] if term[0] == "<" else term


def is_opaque(term: str) -> bool:
    """Whether its local name is a serial number, which tells a reader nothing."""
    return _OPAQUE.search(split_iri(term)[1]) is not None


def identifier(text: str) -> str:
    """With `_` for what a name in a rule cannot hold."""
    return re.sub(r"\W|^(?=\d)|^$", "_", text)


class Names:
    """`languages` are the reader's, by default those of the locale."""

    def __init__(self, graph: Graph, languages: list[str] | None = None) -> None:
        self._graph, self._languages = graph, [*filter(None, languages or users_languages())]
        self.label, self.shown = cache(self._label), cache(self._shown)

    def text(self, term: str, *annotations: str) -> str:
        """In the reader's language, or else in English or in none, or else in any."""
        return min(self._ranked(term, annotations), key=itemgetter(0), default=(0, ""))[1]

    def labels(self, term: str) -> list[str]:
        """In every language."""
        return [text for _, text in self._ranked(term, _LABELS)]

    def prefixed(self, term: str) -> tuple[str, str]:
        """The prefix and the local name."""
        namespace, name = split_iri(term)
        return self.prefixes[namespace], name

    def terms_called(self, name: str) -> list[str]:
        """By a local name, a prefixed name or an OBO id, or else by a label."""
        return self._by_name.get(name) or self.labelled(name)

    def labelled(self, name: str) -> list[str]:
        """In any language, and perhaps with `_` for a space."""
        return self._by_label.get(identifier(name), [])

    @cached_property
    def prefixes(self) -> dict[str, str]:
        """A prefix for each namespace. Where the files declare none, it is its last word."""
        declared = {"obo": OBO_NAMESPACE} | self._graph.prefixes | STANDARD
        found = {iri: name for name, iri in declared.items() if name}
        taken = set(declared)
        for namespace in (split_iri(term)[0] for term in self._named):
            if namespace not in found:
                words = re.findall(r"[^\W\d][\w-]*", re.sub(r"\.[a-z]{2,4}\W*$", "", namespace))
                name = word = identifier(words[-1]) if words else "ns"
                while name in taken:
                    name = f"{word}{int(name[len(word) :] or 1) + 1}"
                found[namespace] = name
                taken.add(name)
        return found

    def _label(self, term: str) -> str:
        """As `text`, but a name that is a word is better than a label in a foreign language."""
        rank, label = min(self._ranked(term, _LABELS), key=itemgetter(0), default=(0, ""))
        return label if rank <= 2 * len(self._languages) + 1 or is_opaque(term) else ""

    def _shown(self, term: str) -> str:
        """As Protégé shows it: by its label, in quotes if that is not one word."""
        if term[0] != "<":
            return short_name(term)
        text = self.label(term) or short_name(term)
        if len(self._alike.get(text, ())) > 1:
            text = ":".join(self.prefixed(term)) if text == short_name(term) else text
            text += f" ({':'.join(self.prefixed(term))})" * (text == self.label(term))
        return text if re.fullmatch(r"[\w:.%-]+", text) else f"'{text}'"

    def _ranked(self, term: str, annotations: tuple[str, ...]) -> Iterator[tuple[int, str]]:
        wanted = [tag for one in self._languages for tag in (one, one.partition("-")[0])]
        wanted += ["en", ""]
        for annotation in filter(is_literal, self._graph.objects(term, *annotations)):
            text, _, language = literal_parts(annotation)
            tags = (language, language.partition("-")[0])
            rank = next((i for i, tag in enumerate(wanted) if tag in tags), len(wanted))
            if text := " ".join(text.split()):
                yield rank, text

    @cached_property
    def _named(self) -> list[str]:
        return [term for term in self._graph.terms if term[0] == "<"]

    @cached_property
    def _alike(self) -> dict[str, list[str]]:
        """The terms that would be shown by each text. One that is only mentioned is no rival."""
        graph = self._graph
        own = (term for term in self._named if graph.about(term) or term in graph.by_predicate)
        return by_first((self.label(term) or short_name(term), term) for term in own)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        def names(term: str) -> set[str]:
            prefix, name = self.prefixed(term)
            return {name, f"{prefix}:{name}", name.replace("_", ":", prefix == "obo")}

        return by_first((name, t) for t in filter(is_named, self._graph.terms) for name in names(t))

    @cached_property
    def _by_label(self) -> dict[str, list[str]]:
        pairs = ((identifier(label), term) for term in self._named for label in self.labels(term))
        return by_first(dict.fromkeys(pairs))
