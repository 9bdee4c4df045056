"""Which rules the tests exercise: a logic rule whose body held, and a fuzzy rule that fired."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.kernel import FuzzySystem, KosumiError, Limits, Program, Result, load_fml
from kosumi.kernel.fuzzy.working import firings
from kosumi.kernel.inspect import programs, runs
from kosumi.kernel.inspect.rules import INLINE, Row
from kosumi.kernel.inspect.stages import read_program
from kosumi.kernel.inspect.text import Clause, Declaration, is_test_file

LOGIC, FUZZY = "logic", "fuzzy"
_Key = tuple[int, str | int]  # A line, and a logic rule's relation or a fuzzy rule's number.


@dataclass
class _File:
    name: str
    kind: str
    rules: dict[_Key, str] = field(default_factory=dict)
    exercised: set[_Key] = field(default_factory=set)

    @property
    def missed(self) -> list[tuple[int, str]]:
        return [(key[0], name) for key, name in self.rules.items() if key not in self.exercised]


class Coverage:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._files: dict[Path, _File] = {}
        self._resolved = cache(lambda name: Path(name).resolve())

    @property
    def files(self) -> list[Path]:
        return list(self._files)

    def add_rule_file(self, path: Path) -> None:
        """Expect its rules, and those of what it includes, but for tests. Inline rules are never
        run as such."""
        if self._resolved(str(path)) in self._files:
            return
        statements, passages = read_program(path, self._limits)
        for name in map(str, dict.fromkeys([path, *(file for file, _ in passages)])):
            self._files.setdefault(self._resolved(name), _File(name, LOGIC))
        declared = (s for s in statements if isinstance(s, Declaration))
        inline = {name.name for d in declared if INLINE in d.qualifiers for name in d.names}
        for head in (h for s in statements if isinstance(s, Clause) and s.body for h in s.heads):
            if head.name not in inline and not is_test_file(head.place.file):
                file = self._files[self._resolved(head.place.file)]
                file.rules[head.place.line, head.name] = head.name

    def add_fuzzy_file(self, path: Path) -> None:
        if path.resolve() not in self._files:
            with suppress(KosumiError):
                self._of_system(load_fml(path, limits=self._limits))

    def note_run(self, program: Program, result: Result) -> None:
        for cost in result.profile:
            if cost.instantiations and (file := self._files.get(self._resolved(cost.file))):
                file.exercised.add((cost.line, cost.relation))
        for relation, system in programs.fuzzy_systems(program).items():
            self.note_inputs(system, runs.inputs_asked(result, relation))

    def note_inputs(self, system: FuzzySystem, rows: Iterable[Row]) -> None:
        file = self._of_system(system)
        for row in rows:
            if len(file.exercised) < len(file.rules):
                fired = firings(system.model, system.flattened, system.evaluate(np.array([row])))
                file.exercised |= {(one.rule.place.line, one.number) for one in fired}

    def _of_system(self, system: FuzzySystem) -> _File:
        model = system.model
        path = Path(model.place.file).resolve()
        if path not in self._files:
            rules: dict[_Key, str] = {(r.place.line, n): r.name for n, r in enumerate(model.rules)}
            self._files[path] = _File(model.place.file, FUZZY, rules)
        return self._files[path]

    def totals(self) -> dict[str, tuple[int, int]]:
        """For each kind that has rules: those exercised, and all."""
        totals = {}
        for kind in (LOGIC, FUZZY):
            files = [file for file in self._files.values() if file.kind == kind]
            if count := sum(len(file.rules) for file in files):
                totals[kind] = count - sum(len(file.missed) for file in files), count
        return totals

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {
                "file": file.name,
                "kind": file.kind,
                "rules": len(file.rules),
                "missed": [{"line": line, "rule": name} for line, name in file.missed],
            }
            for file in sorted(self._files.values(), key=lambda file: file.name)
            if file.rules
        ]

    def lines(self) -> Iterator[str]:
        for file in self.to_json():
            yield f"{file['file']}: {share(file['rules'] - len(file['missed']), file['rules'])}"
            for missed in file["missed"]:
                yield f"  {file['file']}:{missed['line']}: {missed['rule']} never fired"


def share(some: int, whole: int) -> str:
    return f"{some} of {whole} ({100 * some // whole}%)"
