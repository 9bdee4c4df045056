"""Finding the tests under some paths, running them, and noticing when their files change."""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from kosumi.app.tools.authoring import table_tests
from kosumi.app.tools.authoring.coverage import Coverage
from kosumi.app.tools.authoring.outcomes import ERROR, Outcome
from kosumi.app.tools.authoring.projects import ONTOLOGY_SUFFIXES
from kosumi.app.tools.authoring.rule_tests import RuleTests
from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.kernel import KosumiError, Limits
from kosumi.kernel.fuzzy.formats.files import SUFFIXES
from kosumi.kernel.inspect.text import expectations

_TESTS = (expectations.SUFFIX, table_tests.SUFFIX)
_SECONDS_BETWEEN_LOOKS = 0.2
_Stamps = dict[Path, tuple[int, int] | None]


class Suite:
    """One run of the tests. A rule file or a fuzzy system stands for the tests of its name."""

    def __init__(self, paths: Sequence[Path], limits: Limits, depth: int, match: str = "") -> None:
        self._paths, self._limits, self._depth, self._match = paths, limits, depth, match
        self.coverage = Coverage(limits)
        self._seen: _Stamps = {}

    def run(self) -> Iterator[Outcome]:
        self._seen = self._stamps()
        files = dict.fromkeys(file for path in self._paths for file in _test_files(path))
        for file in files:
            kind = RuleTests if expectations.is_test_file(file) else table_tests.TableTests
            try:
                tests = kind(file, self._limits, self.coverage, self._depth)
                self._watch(tests.places)
                yield from tests.run(lambda name: self._match.casefold() in name.casefold())
            except KosumiError as problem:
                self._watch([diagnostic.place for diagnostic in problem.diagnostics])
                yield Outcome("", Place(str(file)), ERROR, str(problem))
        # Rules that no test even loads are not exercised either.
        for file in (file for path in self._paths for file in _files_under(path)):
            if file.suffix.lower() == ".dl":
                self.coverage.add_rule_file(file)
            elif file.suffix.lower() in SUFFIXES:
                self.coverage.add_fuzzy_file(file)
        self._watch([Place(str(file)) for file in self.coverage.files])

    def wait_for_a_change(self) -> None:
        while self._stamps() == self._seen:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        time.sleep(_SECONDS_BETWEEN_LOOKS)  # An editor may save in several steps.

    def _watch(self, places: Sequence[Place]) -> None:
        for file in map(Path, {place.file for place in places}):
            self._seen.setdefault(file, _stamp(file))

    def _stamps(self) -> _Stamps:
        endings = (".dl", *_TESTS, *SUFFIXES, *ONTOLOGY_SUFFIXES)
        found = [
            f for p in self._paths for f in _files_under(p) if f.name.lower().endswith(endings)
        ]
        return {file: _stamp(file) for file in (*self._seen, *self._paths, *found)}


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except (OSError, ValueError):
        return None
    return None if file.is_dir() else (status.st_mtime_ns, status.st_size)


def _files_under(folder: Path) -> Iterator[Path]:
    """Hidden files and folders, such as `.venv`, are passed over."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))


def _test_files(path: Path) -> list[Path]:
    if path.name.lower().endswith(_TESTS):
        return [path]
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on some bad names.
        files = [file for file in _files_under(path) if file.name.lower().endswith(_TESTS)]
    elif _stamp(path):
        beside = path.with_suffix(_TESTS[path.suffix.lower() in SUFFIXES])
        files = [beside] if beside.is_file() else []
    else:
        raise error(Code.CANNOT_READ, path, "there is no such file or folder")
    if not files:
        hint = "tests are in files named NAME.test.dl, or SYSTEM.test.csv beside SYSTEM.fml"
        raise error(Code.TOO_LITTLE_DATA, path, "no tests were found", hint)
    return files
