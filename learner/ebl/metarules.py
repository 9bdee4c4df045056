"""The rule files that steer the learner: `rulesets/learning/`, or a folder of the user's."""

from pathlib import Path

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.files import check_access
from kosumi.base.knowledge import RULESETS
from kosumi.kernel import Program, load
from kosumi.kernel.inspect.programs import checked_of

SHIPPED = RULESETS / "learning"


def metarules(name: str, answer: str, width: int, folder: Path | None) -> Program:
    """The file of this name in `folder`, or else ours. It must conclude the relation `answer`."""
    if folder:
        check_access(folder)
    if folder and not folder.is_dir():
        raise error(Code.CANNOT_READ, folder, "there is no such folder of metarules")
    path = folder / name if folder and (folder / name).exists() else SHIPPED / name
    program = load(path)
    relation = checked_of(program).relations.get(answer)
    if relation is None or len(relation.types) != width:
        cause = f"these metarules must declare '{answer}', with {width} column{'s' * (width > 1)}"
        hint = "start from `kosumi init DIR --from learning`"
        raise error(Code.INCOMPLETE_RULESET, path, cause, hint)
    return program
