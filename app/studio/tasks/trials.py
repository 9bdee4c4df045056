"""The data that rules are tried on.

A trial has `facts`, as rows or as text; or else `games`, which are analysed records of the
library; or neither, and then a ruleset is tried on its own facts files.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kosumi.app.studio import rulesets
from kosumi.app.studio.database import Row
from kosumi.base.codes import Code
from kosumi.base.errors import did_you_mean, error
from kosumi.base.files import check_access
from kosumi.kernel import Program
from kosumi.kernel.inspect.programs import checked_of
from kosumi.kernel.inspect.runs import asked_value
from kosumi.kernel.inspect.text import Clause, parse
from kosumi.kernel.tables.inputs import path_of
from kosumi.ontology.games.store.columns import unpack

# A name for the data, the facts, and the folder that has the rest of them.
Case = tuple[str, dict[str, Any], Path | None]
_MOST_FOLDERS = 20


def cases(
    program: Program, folder: Path, trial: Row, most: int | None = _MOST_FOLDERS
) -> Iterator[Case]:
    """At least one."""
    if isinstance(facts := trial.get("facts"), str):
        yield "", _written(program, facts), None
    elif facts is not None:
        yield "", facts, None
    elif trial.get("games"):
        for record in trial["games"]:
            blobs = record["searched"].facts
            declared = blobs.keys() & checked_of(program).relations.keys()
            yield record["file"], {name: unpack(blobs[name]) for name in declared}, None
    else:
        inner = sorted(
            {(folder / n).parent for n in rulesets.files(folder) if n.endswith(".facts")}
        )
        for place in inner[:most] or [folder]:
            name = "" if place == folder else place.relative_to(folder).as_posix()
            yield name, dict.fromkeys(_without_a_file(program, place), ()), place


def _without_a_file(program: Program, folder: Path) -> Iterator[str]:
    for directive in (d for d in checked_of(program).directives if d.kind == "input"):
        if path := path_of(directive, folder):
            check_access(path, directive.place)
        if not (path and path.is_file()):
            yield directive.relation


def _written(program: Program, text: str) -> dict[str, Any]:
    """From facts as a rule file has them."""
    facts: dict[str, Any] = {}
    relations = checked_of(program).relations
    for statement in parse(text, "facts"):
        if not isinstance(statement, Clause) or statement.body:
            hint = 'write them as edge("a", 1).'
            raise error(Code.SYNTAX_ERROR, "facts", "only facts can stand here", hint)
        for atom in statement.heads:
            if not (relation := relations.get(atom.name)):
                hint = did_you_mean(atom.name, relations)
                raise error(Code.UNKNOWN_NAME, atom.place, f"no relation '{atom.name}'", hint)
            if len(atom.arguments) != len(relation.types):
                cause = f"'{atom.name}' has the columns {', '.join(relation.columns)}"
                raise error(Code.WRONG_ARITY, atom.place, cause)
            facts.setdefault(atom.name, []).append(
                (*map(asked_value, atom.arguments, relation.types),)
            )
    return facts
