"""Reading users' text files however they were saved, and writing files whole or not at all."""

import codecs
import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.base.limits import DEFAULT_LIMITS, Limits

_confinement: ContextVar[tuple[Path, tuple[Path, ...]] | None] = ContextVar("folder", default=None)
_unsaved: ContextVar[Mapping[Path, str] | None] = ContextVar("unsaved", default=None)


@contextmanager
def unsaved(texts: Mapping[Path, str]) -> Iterator[None]:
    """Within the block, and in this thread only, these files are read as having these texts."""
    token = _unsaved.set({_real(path): text for path, text in texts.items()})
    try:
        yield
    finally:
        _unsaved.reset(token)


@contextmanager
def confined(folder: Path, libraries: Iterable[Path] = ()) -> Iterator[None]:
    """In this block, files are read and written only in `folder`, wherever links lead.

    The kernel's importers may also read their own `libraries`, which no file in `folder` may name.
    """
    token = _confinement.set((_real(folder), tuple(map(_real, libraries))))
    try:
        yield
    finally:
        _confinement.reset(token)


def check_access(path: Path, named_at: Place | None = None, to_write: bool = False) -> None:
    """Raises KosumiError, the same whether or not the file exists, if `confined` forbids it."""
    if (confinement := _confinement.get()) is None:
        return
    folder, libraries = confinement
    if to_write or (named_at and _real(Path(named_at.file)).is_relative_to(folder)):
        libraries = ()
    if not any(map(_real(path).is_relative_to, (folder, *libraries))):
        cause = f"'{path.name}' is outside the ruleset's folder"
        hint = "copy it into the ruleset, and name it by a relative path"
        raise error(Code.OUTSIDE_FOLDER, named_at or Place(path.name), cause, hint)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(str(path).replace("\0", "")))


def read_bytes(path: Path, limits: Limits = DEFAULT_LIMITS, named_at: Place | None = None) -> bytes:
    """`named_at` is the directive that asked for the file, which an error then points to."""
    check_access(path, named_at)
    place, name = named_at or Place(str(path)), f"'{path}'" if named_at else "the file"
    limit = int(limits.max_file_mb * 2**20)
    chunks: list[bytes] = []
    size = 0
    text = texts.get(_real(path)) if (texts := _unsaved.get()) else None
    try:
        with path.open("rb") if text is None else io.BytesIO(text.encode(errors="replace")) as file:
            while size <= limit and (chunk := file.read(2**20)):
                chunks.append(chunk)
                size += len(chunk)
    except (OSError, ValueError) as problem:
        raise error(
            Code.CANNOT_READ, place, f"cannot read {name}: {getattr(problem, 'strerror', problem)}"
        ) from None
    if size > limit:
        cause = f"{name} is larger than the limit of {limits.max_file_mb:g} MB"
        raise error(Code.PAST_LIMIT, place, cause, "raise the limit with --max-file-mb")
    return b"".join(chunks)


def encoding_of(start: bytes) -> str:
    """The encoding of a file that starts so: Unicode where it can be, else Windows' Latin."""
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if start[:200].count(0) > len(start[:200]) // 3:
        return "utf-16-be" if start[0] == 0 else "utf-16-le"
    try:
        start.decode()
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig"


def decode(data: bytes) -> str:
    """The text, with every kind of line end as a line feed."""
    return data.decode(encoding_of(data), "replace").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limits: Limits = DEFAULT_LIMITS, named_at: Place | None = None) -> str:
    return decode(read_bytes(path, limits, named_at))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` once the block ends without error."""
    check_access(path, to_write=True)
    partial = path.with_name(f".{path.name[:200]}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():  # A device or a pipe must stay what it is.
            yield path
            return
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as problem:
        raise error(Code.CANNOT_WRITE, path, f"cannot write the file: {problem.strerror}") from None
