"""The data that rules are tried on.

A trial has `facts`, as rows or as text; or else `games`, which are analysed records of the
library; or else `folders` of the ruleset, by default all that hold files which the rules read.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from kosumi.app.studio import rulesets
from kosumi.app.studio.database import Row
from kosumi.base.codes import Code
from kosumi.base.errors import did_you_mean, error
from kosumi.base.files import check_access
from kosumi.kernel import KosumiError, Program
from kosumi.kernel.inspect.programs import checked_of
from kosumi.kernel.inspect.runs import asked_value
from kosumi.kernel.inspect.text import Clause, parse
from kosumi.kernel.tables.inputs import path_of
from kosumi.ontology.games.store.columns import unpack


class Case(NamedTuple):
    """`folder` has the files for the inputs that are not among the `facts`."""

    name: str
    facts: dict[str, Any]
    folder: Path | None = None


def cases(program: Program, folder: Path, trial: Row) -> Iterator[Case]:
    """At least one."""
    if isinstance(facts := trial.get("facts"), str):
        yield Case("", _written(program, facts))
    elif facts is not None:
        yield Case("", facts)
    elif trial.get("games"):
        for record in trial["games"]:
            blobs = record["searched"].facts
            declared = blobs.keys() & checked_of(program).relations.keys()
            yield Case(record["file"], {name: unpack(blobs[name]) for name in declared})
    else:
        for name in trial.get("folders") or fact_folders(program, folder) or [""]:
            missing = (one for one, is_there in _inputs(program, folder, name) if not is_there)
            yield Case(name, dict.fromkeys(missing, ()), folder / name)


def fact_folders(program: Program, folder: Path) -> list[str]:
    """The subfolders that hold an input of the program. The ruleset's own folder is ""."""
    tables = rulesets.files(folder, (".facts", ".csv", ".tsv", ".txt", ".db", ".sqlite"))
    names = []
    for name in sorted({"", *(file.rpartition("/")[0] for file in tables)}):
        with suppress(KosumiError):  # From this folder, an input lies outside the ruleset.
            names += [name] * any(is_there for _, is_there in _inputs(program, folder, name))
    return names


def _inputs(program: Program, folder: Path, inner: str) -> Iterator[tuple[str, bool]]:
    """Each relation that the program reads, and whether its file is in the `inner` folder."""
    for directive in (d for d in checked_of(program).directives if d.kind == "input"):
        if path := path_of(directive, folder / inner):
            with rulesets.within(folder):
                check_access(path, directive.place)
        yield directive.relation, bool(path and path.is_file())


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
            row = tuple(map(asked_value, atom.arguments, relation.types))
            facts.setdefault(atom.name, []).append(row)
    return facts
