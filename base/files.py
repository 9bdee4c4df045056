"""Reading users' files: within limits, within a folder if confined, and noting what was read."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, Place, error
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.base.text import decode

_confinement: ContextVar[tuple[Path, tuple[Path, ...]] | None] = ContextVar("folder", default=None)
_unsaved: ContextVar[Mapping[Path, str] | None] = ContextVar("unsaved", default=None)
_run: ContextVar["FileUse | None"] = ContextVar("run", default=None)
_SQLITE = b"SQLite format 3\0"


@dataclass
class FileUse:
    """The files that one run has read and written, by real path. A table counts by its name too."""

    read: set[tuple[Path, str]] = field(default_factory=set)
    written: set[tuple[Path, str]] = field(default_factory=set)

    def note_read(self, path: Path, table: str = "") -> None:
        self.read.add(_key(path, table))

    def note_written(self, path: Path, table: str = "") -> None:
        self.written.add(_key(path, table))

    def has_read(self, path: Path, table: str = "") -> bool:
        return path.exists() and _key(path, table) in self.read

    def has_written(self, path: Path, table: str = "") -> bool:
        return _key(path, table) in self.written


def _key(path: Path, table: str) -> tuple[Path, str]:
    real = real_path(path)
    folded = Path(str(real).lower())
    with suppress(OSError):  # macOS and Windows ignore letter case.
        real = folded if folded != real and folded.samefile(real) else real
    return real, table.lower()


@contextmanager
def one_run(earlier: Iterable[tuple[Path, str]] = ()) -> Iterator[FileUse]:
    """Notes the files that this thread uses in the block, so that the writer can spare them.

    `earlier` is the `read` of a run whose inputs are also this one's. A run inside another is
    part of it. Outside any run, as in a server, nothing is remembered.
    """
    outer = _run.get()
    run = outer or FileUse()
    run.read.update(earlier)
    token = _run.set(run)
    try:
        yield run
    finally:
        _run.reset(token)


def current_run() -> FileUse:
    return _run.get() or FileUse()


@contextmanager
def unsaved(texts: Mapping[Path, str]) -> Iterator[None]:
    """Within the block, and in this thread only, these files are read as having these texts."""
    token = _unsaved.set({real_path(path): text for path, text in texts.items()})
    try:
        yield
    finally:
        _unsaved.reset(token)


@contextmanager
def confined(folder: Path, libraries: Iterable[Path] = ()) -> Iterator[None]:
    """In this block, files are read and written only in `folder`, wherever links lead.

    The kernel's importers may also read their own `libraries`, which no file in `folder` may name.
    """
    token = _confinement.set((real_path(folder), tuple(map(real_path, libraries))))
    try:
        yield
    finally:
        _confinement.reset(token)


def check_access(path: Path, named_at: Place | None = None, to_write: bool = False) -> None:
    """Call before opening a user's file. Unless `to_write`, it counts as an input of the run.

    Raises KosumiError, the same whether or not the file exists, if `confined` forbids it.
    """
    if not to_write and (run := _run.get()):
        run.note_read(path)
    if (confinement := _confinement.get()) is None:
        return
    folder, libraries = confinement
    if to_write or (named_at and real_path(Path(named_at.file)).is_relative_to(folder)):
        libraries = ()
    if not any(map(real_path(path).is_relative_to, (folder, *libraries))):
        cause = f"'{path.name}' is outside the ruleset's folder"
        hint = "copy it into the ruleset, and name it by a relative path"
        raise error(Code.OUTSIDE_FOLDER, named_at or Place(path.name), cause, hint)


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(str(path).replace("\0", "")))


@contextmanager
def opened(path: Path, named_at: Place | None = None) -> Iterator[IO[bytes]]:
    """A user's file, to be read in the block.

    `named_at` is the directive that asked for the file, which an error then points to.
    """
    check_access(path, named_at)
    text = texts.get(real_path(path)) if (texts := _unsaved.get()) else None
    try:
        if "\0" in str(path):
            raise OSError(0, "the name holds a null character")
        with path.open("rb") if text is None else io.BytesIO(text.encode(errors="replace")) as file:
            yield file
    except (OSError, UnicodeEncodeError) as problem:
        reason = getattr(problem, "strerror", problem)
        cause = f"cannot read {_called(path, named_at)}: {reason}"
        raise error(Code.CANNOT_READ, named_at or path, cause) from None


def too_large(path: Path | str, limits: Limits, named_at: Place | None = None) -> KosumiError:
    cause = f"{_called(path, named_at)} is larger than the limit of {limits.max_file_mb:g} MB"
    return error(Code.PAST_LIMIT, named_at or path, cause, "raise the limit with --max-file-mb")


def _called(path: Path | str, named_at: Place | None) -> str:
    return f"'{path}'" if named_at else "the file"


def read_bytes(path: Path, limits: Limits = DEFAULT_LIMITS, named_at: Place | None = None) -> bytes:
    chunks, size = [], 0
    with opened(path, named_at) as file:
        while chunk := file.read(2**20):
            chunks.append(chunk)
            if (size := size + len(chunk)) > limits.max_file_mb * 2**20:
                raise too_large(path, limits, named_at)
    return b"".join(chunks)


def read_text(path: Path, limits: Limits = DEFAULT_LIMITS, named_at: Place | None = None) -> str:
    return decode(read_bytes(path, limits, named_at), path)


def is_database(path: Path) -> bool:
    """Whether this is a file of SQLite."""
    try:
        if not path.is_file():  # Reading from a pipe would take its first bytes away.
            return False
        with path.open("rb") as file:
            return file.read(len(_SQLITE)) == _SQLITE
    except (OSError, ValueError):
        return False
