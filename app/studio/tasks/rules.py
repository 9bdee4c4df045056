"""Running and questioning a ruleset, always confined to its folder."""

import math
import warnings
from itertools import islice
from pathlib import Path
from typing import Any

from kosumi.app.studio import rulesets
from kosumi.app.studio.database import Row
from kosumi.app.studio.refusal import BAD_INPUT, Refusal
from kosumi.app.studio.tasks import kept
from kosumi.app.studio.tasks.trials import cases
from kosumi.app.studio.worker import Context, without_folders
from kosumi.base.errors import did_you_mean
from kosumi.kernel import Program, Result, load_fml
from kosumi.kernel.inspect.programs import checked_of
from kosumi.kernel.inspect.rules import show_fact
from kosumi.kernel.inspect.runs import rows_of


def _result(context: Context, folder: Path, file: str, trial: Row) -> tuple[Program, Result]:
    program = kept.program(context, folder, file)
    with rulesets.within(folder):
        _, facts, facts_dir = next(cases(program, folder, trial))
        return program, program.run(facts, facts_dir=facts_dir)


def _catching_warnings() -> Any:
    return warnings.catch_warnings(record=True, action="always", category=UserWarning)


def run(
    context: Context,
    folder: Path,
    file: str,
    trial: Row,
    names: list[str],
    most: int,
    as_facts: bool,
) -> Row:
    """By default the outputs, or with none, every relation that a rule concludes."""
    with _catching_warnings() as caught:
        program, result = _result(context, folder, file, trial)
    checked = checked_of(program)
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
        if as_facts:
            relations[name]["facts"] = [show_fact(name, row) for row in rows[:most]]
    remarks = [*(str(one.message) for one in caught), *map(str, result.warnings)]
    return {"relations": relations, "warnings": without_folders(remarks, folder)}


def infer(context: Context, folder: Path, file: str, inputs: Row) -> Row:
    with rulesets.within(folder), _catching_warnings() as caught:
        outputs = load_fml(folder / file, limits=context.settings.limits).infer(inputs)
    values = {name: v if isinstance(v, float) else v.tolist() for name, v in outputs.items()}
    return {"outputs": finite(values), "warnings": [str(one.message) for one in caught]}


def why(context: Context, folder: Path, file: str, trial: Row, fact: str, depth: int) -> Any:
    _, result = _result(context, folder, file, trial)
    explanation = result.why(fact.strip().removesuffix("."))
    return without_folders(finite(explanation.to_json(depth)), folder)


def relations(context: Context, folder: Path, file: str) -> list[Row]:
    checked = checked_of(kept.program(context, folder, file))
    derived = {rule.relation for rule in checked.rules}
    outputs = {d.relation for d in checked.directives if d.kind == "output"}
    return [
        {"name": name, "columns": r.columns, "types": r.types}
        | {"is_derived": r in derived, "is_output": name in outputs}
        for name, r in sorted(checked.relations.items())
        if not r.compute and r not in checked.inline and name.replace(".", "").isidentifier()
    ]


def finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so those become text."""
    if isinstance(value, dict):
        return {key: finite(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return [*map(finite, value)]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
