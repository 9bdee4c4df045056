"""What a folder of rules must declare for the code that gives it facts and reads its results."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place, error
from kosumi.base.knowledge import RULESETS
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.kernel.inspect.programs import checked_of
from kosumi.kernel.program import Program, load


@dataclass(frozen=True)
class Contract:
    """`name` is the shipped folder in `rulesets/`, of which users may give an edited copy.

    `relations` has the column types of each relation that must be there, as "number symbol".
    """

    name: str
    relations: Mapping[str, str]

    @property
    def shipped(self) -> Path:
        return RULESETS / self.name

    def load(self, folder: Path | None = None, limits: Limits = DEFAULT_LIMITS) -> Program:
        """The folder's `main.dl`. Raises KosumiError with every relation that it lacks."""
        main = (folder or self.shipped) / "main.dl"
        if not main.is_file():
            cause = "not a folder of rules: it has no main.dl"
            hint = f"start from a copy of {self.shipped}"
            raise error(Code.INCOMPLETE_RULESET, main.parent, cause, hint)
        program = load(main, limits=limits)
        declared, problems = checked_of(program).relations, []
        for name, types in self.relations.items():
            relation = declared.get(name)
            if relation is None or relation.types != tuple(types.split()):
                place = relation.place if relation else Place(str(main))
                cause = f"these rules need a relation {name}({', '.join(types.split())})"
                hint = f"copy the file that declares it from {self.shipped}"
                problems.append(Diagnostic(Code.INCOMPLETE_RULESET, place, cause, hint))
        if problems:
            raise KosumiError(*problems)
        return program
