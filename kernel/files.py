"""Reading users' text files however they were saved, and writing files whole or not at all."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kosumi.kernel.errors import Place, error
from kosumi.kernel.limits import DEFAULT_LIMITS, Limits


def read_bytes(path: Path, limits: Limits = DEFAULT_LIMITS, named_at: Place | None = None) -> bytes:
    """`named_at` is the directive that asked for the file, which an error then points to."""
    place, name = named_at or Place(str(path)), f"'{path}'" if named_at else "the file"
    limit = int(limits.max_file_mb * 2**20)
    chunks: list[bytes] = []
    size = 0
    try:
        with path.open("rb") as file:
            while size <= limit and (chunk := file.read(2**20)):
                chunks.append(chunk)
                size += len(chunk)
    except (OSError, ValueError) as problem:
        raise error(place, f"cannot read {name}: {getattr(problem, 'strerror', problem)}") from None
    if size > limit:
        cause = f"{name} is larger than the limit of {limits.max_file_mb:g} MB"
        raise error(place, cause, "raise the limit with --max-file-mb")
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
        raise error(Place(str(path)), f"cannot write the file: {problem.strerror}") from None
