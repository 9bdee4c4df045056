"""Loading a rule file and running it."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kosumi.base.files import one_run, unsaved
from kosumi.base.jit import Array
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.base.threads import using_threads
from kosumi.kernel.constraints import check_constraints
from kosumi.kernel.logic.check.load_options import LoadOptions, given_options
from kosumi.kernel.logic.check.loading import Checked
from kosumi.kernel.logic.check.rules import Relation
from kosumi.kernel.logic.stages import load_checked
from kosumi.kernel.logic.vm.database import Database
from kosumi.kernel.logic.vm.evaluation import Evaluation, Plans
from kosumi.kernel.logic.vm.profile import Profile
from kosumi.kernel.logic.vm.values import Values
from kosumi.kernel.result import Result
from kosumi.kernel.tables.inputs import Facts, Inputs

if TYPE_CHECKING:
    from kosumi.kernel.logic.incremental.maintenance import MaintenancePlans
    from kosumi.kernel.logic.incremental.window import Window
    from kosumi.kernel.session import Session


def load(
    path: str | os.PathLike[str] = "<rules>",
    *,
    text: str | None = None,
    functors: Mapping[str, Callable[..., Any]] | None = None,
    include_dirs: Iterable[str | os.PathLike[str]] = (),
    macros: Mapping[str, object] | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> "Program":
    """Read and check a rule file. Raises KosumiError with every problem that it finds.

    With `text`, that is read as if it were the file at `path`, which need not exist. Rules call
    each of `functors` as `@name(…)`. It must always give the same for the same values. Included
    files are also looked for in `include_dirs`, and `macros` are defined for the preprocessor.
    """
    functions = {name.removeprefix("@"): function for name, function in (functors or {}).items()}
    folders = [include_dirs] if isinstance(include_dirs, str | os.PathLike) else include_dirs
    defined = (f"{n}={int(v) if isinstance(v, bool) else v}" for n, v in (macros or {}).items())
    given = given_options()
    options = LoadOptions(
        (*map(Path, folders), *given.include_dirs), (*given.macros, *defined), given.functions
    )
    with one_run() as files, nullcontext() if text is None else unsaved({Path(path): text}):
        program = Program(str(path), load_checked(Path(path), limits, functions, options), limits)
    program._files_read = files.read
    return program


class Program:
    """Checked rules, made by `load`. One program may be run from several threads at once."""

    def __init__(self, file: str, checked: Checked, limits: Limits) -> None:
        self._checked, self._limits = checked, limits
        self._plans, self._inputs = Plans(checked), Inputs(file, checked, limits)
        self._files_read: set[tuple[Path, str]] = set()

    @property
    def warnings(self) -> list[str]:
        return [str(warning) for warning in self._checked.warnings]

    def run(
        self,
        facts: Facts | None = None,
        *,
        facts_dir: str | os.PathLike[str] | None = None,
        profile: bool = False,
        threads: int | None = None,
    ) -> Result:
        """Derive all that follows from the rules and the rows given for each relation.

        With `facts_dir`, each `.input` relation that `facts` leaves out is read from there. The
        result does not depend on `threads`, of which there is by default one for each core.
        """
        with one_run(self._files_read) as files, using_threads(threads):
            result = self._run(*self._inputs.initial(facts or {}, facts_dir), profile)
        result.files_read = files.read
        return result

    def session(
        self,
        facts: Facts | None = None,
        *,
        facts_dir: str | os.PathLike[str] | None = None,
        threads: int | None = None,
    ) -> "Session":
        """As `run`, with a result whose facts can then be changed."""
        with one_run(self._files_read) as files, using_threads(threads):
            session = self._session(*self._inputs.initial(facts or {}, facts_dir))
        session.files_read = files.read
        return session

    def open_session(self, path: str | os.PathLike[str]) -> "Session":
        """The session that `Session.save` wrote there, under these rules."""
        from kosumi.kernel import saved_session

        with one_run():  # The file is no input to spare: the session may be saved there again.
            session = self._session(*saved_session.read(Path(path), self._checked, self._limits))
        session.files_read = set(self._files_read)
        return session

    def _session(
        self, values: Values, given: dict[Relation, Array], windows: Iterable["Window"] = ()
    ) -> "Session":
        from kosumi.kernel.logic.incremental.maintenance import Maintenance
        from kosumi.kernel.session import Session

        maintenance = Maintenance(self._maintenance_plans, self._limits, values, given)
        check_constraints(maintenance.evaluation)
        return Session(self._checked, maintenance, self._inputs, windows)

    def _run(self, values: Values, given: dict[Relation, Array], profile: bool = False) -> Result:
        database = Database(self._limits, values)
        for relation in list(given):
            database.table(relation, len(given[relation])).adopt(given.pop(relation))
        evaluation = Evaluation(self._plans, database, Profile() if profile else None)
        evaluation.run()
        check_constraints(evaluation)
        return Result(self._checked, lambda: evaluation)

    @cached_property
    def _maintenance_plans(self) -> "MaintenancePlans":
        from kosumi.kernel.logic.incremental.maintenance import MaintenancePlans

        return MaintenancePlans(self._plans)
