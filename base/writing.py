"""The one writer. A file is replaced whole or not at all, and never if that would lose an input."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, TextIO

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.files import check_access, current_run, is_database, real_path

_PARTIAL = re.compile(r"\..*\.(\d{1,9})\.partial", re.DOTALL)
_SENT_AT_ONCE = 2**23
_ANOTHER_NAME = "give the output another name or folder"


def check_output(path: Path, in_place: bool = False) -> None:
    """Raises what `replacing` would, so that a long job can be refused before it starts."""
    check_access(path, to_write=True)
    if in_place or _is_stream(path):
        return
    run = current_run()
    if run.has_read(path):
        cause = "this file is one of the inputs, and would be overwritten"
    elif run.has_written(path):
        cause = "two outputs would go to this file"
    elif is_database(path):
        cause = "this file is a database, and would be overwritten"
    else:
        return
    raise error(Code.WOULD_OVERWRITE, path, cause, _ANOTHER_NAME)


@contextmanager
def replacing(path: Path, in_place: bool = False) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` once the block ends without error.

    Folders are made, and an existing file keeps its mode and the links to it. Refuses a database,
    and a file that the current run has read or written, unless `in_place` says that updating
    this file is the caller's very job, as for a formatter or a checkpoint.
    """
    try:
        check_output(path, in_place)
        if _is_stream(path):
            yield path
            return
        target = real_path(path)
        old = target.stat() if target.exists() else None
        if old and not os.access(target, os.W_OK):
            raise error(Code.CANNOT_WRITE, path, "cannot write the file: it is read-only")
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(target.parent)
        name = f".{target.name[:50]}.{os.urandom(4).hex()}.{os.getpid()}.partial"
        partial = target.with_name(name)
        try:
            partial.touch(0o600 if old else 0o666, exist_ok=False)
            current_run().note_written(path)
            yield partial
            if old:
                with suppress(OSError, AttributeError):  # Only some users and systems can.
                    os.chown(partial, old.st_uid, old.st_gid)
                partial.chmod(stat.S_IMODE(old.st_mode))
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as problem:
        raise error(Code.CANNOT_WRITE, path, f"cannot write the file: {problem.strerror}") from None


@contextmanager
def writing(path: Path, in_place: bool = False) -> Iterator[TextIO]:
    """As `replacing`, but gives an open file, which writes UTF-8 and leaves line ends alone."""
    with (
        replacing(path, in_place) as partial,
        partial.open("a", encoding="utf-8", errors="replace", newline="") as file,
    ):
        yield file


def write_file(path: Path, content: str | bytes, in_place: bool = False) -> None:
    """As `replacing`, for content that is ready. Text is written as UTF-8."""
    with replacing(path, in_place) as partial, partial.open("ab") as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)


def write_steadily(file: BinaryIO, pieces: Iterable[bytes | memoryview]) -> None:
    """Send much text on to the disk as it comes. Else, to replace a file, ext4 sends all of it at
    the end, while no other thread has work."""
    sent = size = 0
    for piece in pieces:
        size += file.write(piece)
        if size - sent >= _SENT_AT_ONCE:
            with suppress(OSError, AttributeError):  # Only some files and systems take advice.
                os.posix_fadvise(file.fileno(), sent, size - sent, os.POSIX_FADV_DONTNEED)
            sent = size


def _is_stream(path: Path) -> bool:
    """A device or a pipe must stay what it is, even where /dev/stdout leads to a file."""
    is_device = str(path.parent) in ("/dev", "/dev/fd")
    return path.exists() and (is_device or not path.is_file())


@lru_cache(maxsize=256)  # Listing a folder for each of its many outputs would take too long.
def _remove_abandoned(folder: Path) -> None:
    """Deletes the half-written files of processes that were killed."""
    if os.name != "posix":  # Elsewhere, signal 0 is no harmless question.
        return
    for partial in folder.glob(".*.partial"):
        if found := _PARTIAL.fullmatch(partial.name):
            with suppress(OSError):
                try:
                    os.kill(int(found[1]), 0)
                except ProcessLookupError:
                    partial.unlink()
