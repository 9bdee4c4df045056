"""Stored games as Turtle, in the terms of the game-record ontology."""

import itertools
import sqlite3
import sys
from collections.abc import Iterable
from typing import Any, TextIO

from kosumi.ontology.games.naming import EVENT, GAME_RECORD_IRI, MOVE, NAMESPACE, PERSON
from kosumi.ontology.games.sources import SOURCES, Archive
from kosumi.ontology.owl.terms import STANDARD, literal
from kosumi.ontology.owl.values import NUMBER, STRING, Value, text_of

_GAMES_AT_A_TIME = 100


def write_turtle(
    connection: sqlite3.Connection, ids: Iterable[int], file: TextIO, moves: bool = False
) -> None:
    """What the store holds, and nothing inferred. The file imports the ontology."""
    file.write(f"@prefix : <{NAMESPACE}> .\n")
    file.writelines(f"@prefix {name}: <{STANDARD[name]}> .\n" for name in ("owl", "xsd"))
    file.write(f"\n[] a owl:Ontology ; owl:imports <{GAME_RECORD_IRI}> .\n\n")
    archive, pending = Archive(connection, max_stored=sys.maxsize), iter(ids)
    sources = [source for source in SOURCES if moves or MOVE not in source.kinds]
    shared: set[tuple[str, str]] = set()
    while some := list(itertools.islice(pending, _GAMES_AT_A_TIME)):
        part, about = archive.among(some), dict[str, list[str]]()
        for source in sources:
            for subject, *value in part.rows(source):
                text = f":{source.name} {_written(value[0])}" if value else f"a :{source.name}"
                if source.kinds[0] in (PERSON, EVENT):
                    if (subject, text) in shared:
                        continue
                    shared.add((subject, text))
                about.setdefault(subject, []).append(text)
        for subject, texts in about.items():
            texts.sort(key=lambda text: text[0] != "a")
            file.write(_written(subject) + " " + " ;\n    ".join(texts) + " .\n")


def _written(thing: Any) -> str:
    if not isinstance(thing, Value):
        return f":{thing[len(NAMESPACE) + 1 : -1]}"
    if thing.family == NUMBER:
        return text_of(thing)
    return literal(thing.value) + f"^^{thing.family}" * (thing.family != STRING)
