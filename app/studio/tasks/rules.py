"""Running and questioning a ruleset on the data of a trial, always confined to its folder.

A trial has `facts`, as rows or as text; or else `games`, which are analysed records of the
library; or else `folders` of the ruleset, by default all that hold files which the rules read.
"""

import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from kosumi.app.studio import rulesets
from kosumi.app.studio.database import Row
from kosumi.app.studio.refusal import BAD_INPUT, Refusal, without_folders
from kosumi.app.studio.tasks.context import Context
from kosumi.base.codes import Code
from kosumi.base.errors import did_you_mean, error
from kosumi.base.files import check_access
from kosumi.kernel import KosumiError, Program, Result, load_fml
from kosumi.kernel.inspect.programs import checked_of
from kosumi.kernel.inspect.rules import show_fact
from kosumi.kernel.inspect.runs import asked_value, rows_of
from kosumi.kernel.inspect.text import Clause, parse
from kosumi.kernel.tables.inputs import path_of
from kosumi.ontology.games.store.columns import unpack


def _catching_warnings() -> Any:
    return warnings.catch_warnings(record=True, action="always", category=UserWarning)


class Case(NamedTuple):
    """`folder` has the files for the inputs that are not among the `facts`."""

    name: str
    facts: dict[str, Any]
    folder: Path | None = None

    def run(self, program: Program, ruleset: Path) -> Result:
        with rulesets.within(ruleset):
            return program.run(self.facts, facts_dir=self.folder)


def run(context: Context, folder: Path, file: str, trial: Row, wanted: Row) -> Row:
    """The `wanted` relations: by default the outputs, or with none, all that a rule concludes."""
    program = context.program(folder, file)
    with _catching_warnings() as caught:
        result = next(cases(program, folder, trial)).run(program, folder)
    checked, names, most = checked_of(program), wanted["relations"], wanted["max_rows"]
    names = names or [d.relation for d in checked.directives if d.kind == "output"]
    names = names or [rule.relation.name for rule in checked.rules if rule.relation.name in result]
    relations: Row = {}
    for name in dict.fromkeys(names):
        if name not in result:
            cause = f"no stored relation '{name}'. {did_you_mean(name, result)}"
            raise Refusal(BAD_INPUT, cause.strip())
        rows = list(islice(rows_of(result, name), most + 1))
        relations[name] = {
            "columns": checked.relations[name].columns,
            "rows": finite(rows[:most]),
            "truncated": len(rows) > most,
        }
        if wanted["as_facts"]:
            relations[name]["facts"] = [_as_fact(name, row) for row in rows[:most]]
    remarks = [*(str(one.message) for one in caught), *map(str, result.warnings)]
    return {"relations": relations, "warnings": without_folders(remarks, folder)}


def infer(context: Context, folder: Path, file: str, inputs: Row) -> Row:
    with rulesets.within(folder), _catching_warnings() as caught:
        outputs = load_fml(folder / file, limits=context.settings.limits).infer(inputs)
    values = {name: v if isinstance(v, float) else v.tolist() for name, v in outputs.items()}
    return {"outputs": finite(values), "warnings": [str(one.message) for one in caught]}


def why(context: Context, folder: Path, file: str, trial: Row, fact: str, depth: int) -> Any:
    program = context.program(folder, file)
    result = next(cases(program, folder, trial)).run(program, folder)
    explanation = result.why(fact.strip().removesuffix("."))
    return without_folders(finite(explanation.to_json(depth)), folder)


def relations(context: Context, folder: Path, file: str) -> list[Row]:
    checked = checked_of(context.program(folder, file))
    derived = {rule.relation for rule in checked.rules}
    outputs = {d.relation for d in checked.directives if d.kind == "output"}
    return [
        {"name": name, "columns": r.columns, "types": r.types}
        | {"is_derived": r in derived, "is_output": name in outputs}
        for name, r in sorted(checked.relations.items())
        if not r.compute and r not in checked.inline and name.replace(".", "").isidentifier()
    ]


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


def _as_fact(name: str, row: tuple[Any, ...]) -> str:
    """NaN and the infinities cannot be written in a question, so `_` stands for them."""
    return show_fact(name, [value if finite(value) is value else None for value in row])


def finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so those become text."""
    if isinstance(value, dict):
        return {key: finite(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return [*map(finite, value)]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
