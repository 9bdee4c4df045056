"""Loading one of the players' folders of rules, or a user's copy of it."""

from collections.abc import Mapping
from importlib import resources
from pathlib import Path

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.kernel import Program, load
from kosumi.kernel.inspect.programs import checked_of


def shipped(name: str) -> Path:
    return Path(str(resources.files("kosumi.rulesets") / name))


def load_folder(name: str, folder: Path | None, relations: Mapping[str, str]) -> Program:
    """`relations` gives the column types of each relation that Python gives or reads."""
    main = (folder or shipped(name)) / "main.dl"
    if not main.is_file():
        hint = f"start from a copy of {shipped(name)}"
        raise error(
            Code.INCOMPLETE_RULESET,
            str(main.parent),
            "not a folder of rules: it has no main.dl",
            hint,
        )
    program = load(main)
    for wanted, types in relations.items():
        relation = checked_of(program).relations.get(wanted)
        if relation is None or relation.types != tuple(types.split()):
            cause = f"the player needs a relation {wanted}({', '.join(types.split())})"
            raise error(
                Code.INCOMPLETE_RULESET, relation.place if relation else Place(str(main)), cause
            )
    return program
