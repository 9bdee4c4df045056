"""One run as many: the inputs are dealt into parts by case, and each part is a worker's task.

Inputs stream through a temporary file here, so only the parts on their way are in memory. A task
carries its own rows, so a cluster that loses a worker runs the task again.
"""

import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any, NamedTuple

import numpy as np

from kosumi.base.errors import Diagnostic, KosumiError
from kosumi.base.files import one_run, read_bytes, real_path
from kosumi.base.jit import Array
from kosumi.base.limits import Limits
from kosumi.base.threads import using_threads
from kosumi.base.workers import Workers
from kosumi.kernel.logic.check.load_options import LoadOptions, given_options, loading_with
from kosumi.kernel.logic.check.rules import Relation
from kosumi.kernel.logic.syntax.tree import SYMBOL
from kosumi.kernel.logic.vm.values import Values
from kosumi.kernel.outputs import for_outputs
from kosumi.kernel.partition.cases import case_columns
from kosumi.kernel.program import Program, load
from kosumi.kernel.result import Result
from kosumi.kernel.tables.blocks import Coded, numbered
from kosumi.kernel.tables.inputs import Encoder, encoded
from kosumi.kernel.tables.text_outputs import Stored

_SLOT_BITS = 12  # A case falls into a slot, and a part is a run of slots.
_MOST_WORDS_IN_A_PART, _FEWEST_PARTS = 2**20, 16
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_MIRROR = ".kosumi-rules"
_Rows = tuple[int, list[Any]]  # A count, and columns that need no table of symbols.
_programs: dict[str, Program] = {}  # In a worker, the last run's.


class _Job(NamedTuple):
    """What every part needs. `files` are by their real paths."""

    key: str
    main: Path
    files: dict[Path, bytes]
    options: LoadOptions
    limits: Limits
    shared: dict[str, _Rows]
    split_outputs: set[str]
    threads: int | None


@dataclass
class _Spill:
    """One relation's rows on disk. Each block is sorted by slot, and `starts` has where each is."""

    file: IO[bytes]
    width: int
    starts: list[Array] = field(default_factory=list)

    def add(self, blocks: Iterable[Array], case: int) -> None:
        waiting: list[Array] = []
        for block in blocks:
            waiting.append(block)
            if sum(rows.size for rows in waiting) > _MOST_WORDS_IN_A_PART:
                self._write(np.concatenate(waiting), case)
                waiting.clear()
        if waiting:
            self._write(np.concatenate(waiting), case)

    def _write(self, rows: Array, case: int) -> None:
        slots = (rows[:, case].view(np.uint64) * _MIXER >> np.uint64(64 - _SLOT_BITS)).astype("u2")
        sizes = np.bincount(slots, minlength=2**_SLOT_BITS) * 8 * self.width
        self.starts.append(np.cumsum([self.file.seek(0, os.SEEK_END), *sizes]))
        self.file.write(rows[np.argsort(slots, kind="stable")].tobytes())

    def rows(self, first: int, end: int) -> Array:
        data = bytearray()
        for starts in self.starts:
            self.file.seek(starts[first])
            data += self.file.read(starts[end] - starts[first])
        return np.frombuffer(data, np.int64).reshape(-1, self.width)


class Gathered(Result):
    """The outputs of a split run. It has no other relation, and no proofs."""

    def __init__(self, program: Program, values: Values) -> None:
        self._checked, self._values = program._checked, values
        self.rows = {name: bytearray() for name in program._checked.shown}
        self.counts = dict.fromkeys(self.rows, 0)
        self.remarks: dict[object, Diagnostic] = {}

    @property
    def warnings(self) -> list[Diagnostic]:
        return list(self.remarks.values())

    def _size(self, name: str) -> int:
        return self.counts[self._relation(name).name]

    def _words(self, name: str) -> Stored:
        relation = self._relation(name)
        words = np.frombuffer(self.rows[relation.name], np.int64)
        return Stored(relation, self._values, words.reshape(self._size(name), len(relation.types)))


def run_in_parts(program: Program, folder: Path, column: str, scheduler: str | None) -> Result:
    """With no scheduler, the parts run here, one after another."""
    checked, inputs = program._checked, program._inputs
    split = case_columns(checked, column, inputs._file)
    files = {
        path: read_bytes(path, program._limits) for path, _ in program._files_read if path.is_file()
    }
    with (
        one_run(program._files_read) as used,
        Workers(scheduler, processes=1) as workers,
        TemporaryFile() as file,
    ):
        values, given = inputs.initial({}, None)
        spills = {relation: _Spill(file, len(relation.types)) for relation in split}
        for relation in given.keys() & split.keys():
            spills[relation].add([given.pop(relation)], split[relation])
        for directive in inputs.directives:
            relation = checked.relations[directive.relation]
            relation = checked.links.get(relation, relation)
            blocks = inputs.read(directive, folder)
            if relation in split:
                spills[relation].add(map(Encoder(relation, values).encode, blocks), split[relation])
            else:
                rows = encoded(blocks, relation, values)
                given[relation] = np.concatenate([given.get(relation, rows[:0]), rows])
        shared = {r.name: _portable(r, values, rows) for r, rows in given.items()}
        options = given_options()
        options = replace(options, include_dirs=[*map(real_path, options.include_dirs)])
        main, outputs = real_path(Path(inputs._file)), {r.name for r in split} & checked.shown
        key, threads = secrets.token_hex(), 1 if scheduler else None  # Dask fills the cores.
        job = _Job(key, main, files, options, program._limits, shared, outputs, threads)
        tasks = (
            (
                first == 0,
                {r.name: _portable(r, values, s.rows(first, end)) for r, s in spills.items()},
            )
            for first, end in _parts(spills.values())
        )
        result = Gathered(program, values)
        for found, remarks in workers.map(partial(_run_part, job), tasks):
            for name, (count, cells) in found.items():
                result.counts[name] += count
                if cells:
                    result.rows[name] += _words(
                        checked.relations[name], values, (count, cells)
                    ).tobytes()
            result.remarks |= {(remark.code, remark.place): remark for remark in remarks}
    result.files_read = used.read
    return result


def _parts(spills: Iterable[_Spill]) -> Iterator[tuple[int, int]]:
    """Runs of slots, each of about the same size."""
    every = (starts - starts[0] for spill in spills for starts in spill.starts)
    ends = sum(every, np.zeros(2**_SLOT_BITS + 1, np.int64))
    size = min(8 * _MOST_WORDS_IN_A_PART, ends[-1] // _FEWEST_PARTS + 1)
    firsts = [0, *(np.flatnonzero(np.diff(ends[:-1] // size)) + 1).tolist()]
    return zip(firsts, [*firsts[1:], 2**_SLOT_BITS], strict=True)


def _portable(relation: Relation, values: Values, words: Array) -> _Rows:
    columns: list[Any] = []
    for type_, column in zip(relation.types, words.T, strict=True):
        if type_ == SYMBOL:
            used, codes = np.unique(column, return_inverse=True)
            [distinct] = values.columns([SYMBOL], used[:, None])
            columns.append(Coded(list(distinct), codes.astype(np.int32)))
        else:
            columns += values.columns([type_], column.copy()[:, None])
    return len(words), columns


def _words(relation: Relation, values: Values, rows: _Rows) -> Array:
    return encoded([numbered(rows[1], rows[0], relation.place)], relation, values)


def _run_part(
    job: _Job, task: tuple[bool, dict[str, _Rows]]
) -> tuple[dict[str, _Rows], Sequence[Diagnostic]]:
    """Only the first part gives the outputs that are the same in all."""
    is_first, own = task
    program, values = _programs.get(job.key) or _loaded(job), Values()
    checked = program._checked
    known = {r.name: r for r in (*checked.relations.values(), *checked.facts)}
    given: dict[Relation, Array] = {}
    for name, rows in (job.shared | own).items():
        if rows[0]:
            relation = checked.links.get(known[name], known[name])
            words = _words(relation, values, rows)
            given[relation] = (
                np.concatenate([given[relation], words]) if relation in given else words
            )
    try:
        with using_threads(job.threads):
            result = program._run(values, given)
        written = {
            checked.relations[d.relation].name for d in checked.directives if d.kind == "output"
        }
        found = {
            name: _portable(*result._words(name)) if name in written else (result._size(name), [])
            for name in (checked.shown if is_first else job.split_outputs)
        }
    except KosumiError as problem:
        raise KosumiError(*map(_as_at_home, problem.diagnostics)) from None
    return found, [*map(_as_at_home, result.warnings)]


def _loaded(job: _Job) -> Program:
    """Workers share no disk, so the rule files are laid out again under a folder of their own."""
    with TemporaryDirectory(_MIRROR) as folder:

        def mirrored(path: Path) -> Path:
            return Path(folder, *path.parts[1:])

        for path, data in job.files.items():
            mirrored(path).parent.mkdir(parents=True, exist_ok=True)
            mirrored(path).write_bytes(data)
        with loading_with(
            replace(job.options, include_dirs=[*map(mirrored, job.options.include_dirs)])
        ):
            program = for_outputs(load(mirrored(job.main), limits=job.limits))
    _programs.clear()
    _programs[job.key] = program
    return program


def _as_at_home(diagnostic: Diagnostic) -> Diagnostic:
    file = diagnostic.place.file.rpartition(_MIRROR)[2]
    return replace(diagnostic, place=replace(diagnostic.place, file=file))
