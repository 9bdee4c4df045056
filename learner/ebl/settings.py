"""What steers the learner: its settings, and the rule files of `rulesets/learning/`."""

from dataclasses import dataclass
from pathlib import Path

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.files import check_access
from kosumi.base.knowledge import RULESETS
from kosumi.base.wording import counted
from kosumi.kernel import Program, load
from kosumi.kernel.inspect.programs import checked_of

STEPS = (
    *("introspect", "explain", "generalise", "simplify", "subsume"),
    *("reorder", "order", "bootstrap", "utility"),
)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """With `alone` the file has no theory to fall back on, and so by default keeps every rule.

    `without` names the steps to leave out, for an ablation.
    """

    alone: bool = False
    drop_costly: bool | None = None
    max_conditions: int = 500
    max_rules: int = 5000
    metarules: Path | None = None
    without: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if unknown := set(self.without) - set(STEPS):
            raise ValueError(f"unknown step '{min(unknown)}': the steps are {', '.join(STEPS)}")

    def takes(self, step: str) -> bool:
        return step not in self.without

    @property
    def drops_costly_rules(self) -> bool:
        wanted = not self.alone if self.drop_costly is None else self.drop_costly
        return wanted and self.takes("utility")


def metarules(name: str, answer: str, width: int, folder: Path | None) -> Program:
    """The file of this name in `folder`, or else ours. It must conclude the relation `answer`."""
    if folder:
        check_access(folder)
    if folder and not folder.is_dir():
        raise error(Code.CANNOT_READ, folder, "there is no such folder of metarules")
    path = folder / name if folder and (folder / name).exists() else RULESETS / "learning" / name
    program = load(path)
    relation = checked_of(program).relations.get(answer)
    if relation is None or len(relation.types) != width:
        cause = f"these metarules must declare '{answer}', with {counted(width, 'column')}"
        hint = "start from `kosumi init DIR --from learning`"
        raise error(Code.INCOMPLETE_RULESET, path, cause, hint)
    return program
