"""Finding records in files, folders and archives. Nothing is ever unpacked to the disk."""

import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.base.files import check_access
from kosumi.engine.limits import MAX_RECORD_MB

RECORD_SUFFIXES = (".sgf", ".sgfs", ".gib", ".ngf")
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tbz", ".tbz2", ".txz")
_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ\0": lzma.LZMAFile,
}
_UNREAD_KINDS = {b"7z\xbc\xaf": "7z", b"Rar!\x1a": "RAR", b"\x28\xb5\x2f\xfd": "Zstandard"}
_MAX_LAYERS = 5  # A compressed record in a compressed archive in an archive.
_BLOCK = tarfile.BLOCKSIZE
_FAULTS = (
    *(OSError, EOFError, ValueError, RuntimeError),
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)


class Record(NamedTuple):
    """A file's bytes. Inside an archive it is named `ARCHIVE/MEMBER`."""

    name: str
    data: bytes


def find_records(
    paths: Iterable[Path], max_record_mb: float = MAX_RECORD_MB
) -> Iterator[Record | KosumiError]:
    """Each record, or what kept one from being read. A file that is named may have any suffix."""
    for path in paths:
        files = _walk(path) if os.path.isdir(path) else [path]  # noqa: PTH112 - never raises.
        is_empty = True
        for file in files:
            for found in [file] if isinstance(file, KosumiError) else _open(file, max_record_mb):
                is_empty = False
                yield found
        if is_empty:
            yield error(Code.TOO_LITTLE_DATA, path, "there are no SGF, GIB or NGF files in it")


def _walk(folder: Path) -> list[Path | KosumiError]:
    found: list[Path | KosumiError] = []

    def note(problem: OSError) -> None:
        cause = f"cannot read the folder: {problem.strerror}"
        found.append(error(Code.CANNOT_READ, problem.filename, cause))

    for parent, folders, files in os.walk(folder, onerror=note):
        folders.sort()
        found += [Path(parent, name) for name in sorted(files) if _is_wanted(name)]
    return found


def _is_wanted(name: str) -> bool:
    path = PurePosixPath(name.lower())
    if path.name.startswith("._"):  # macOS puts one of these beside each file that it packs.
        return False
    suffix = PurePosixPath(path.stem).suffix if path.suffix in _COMPRESSED_SUFFIXES else path.suffix
    return suffix in RECORD_SUFFIXES + _ARCHIVE_SUFFIXES


def _open(path: Path, max_record_mb: float) -> Iterator[Record | KosumiError]:
    check_access(path)
    return _guarded(str(path), lambda: path.open("rb"), max_record_mb, 0)


def _guarded(
    name: str, opener: Callable[[], Any], max_record_mb: float, layer: int
) -> Iterator[Record | KosumiError]:
    try:
        with opener() as file:
            yield from _unpack(name, file, max_record_mb, layer)
    except KosumiError as problem:
        yield problem
    except _FAULTS as problem:
        cause = getattr(problem, "strerror", None) or f"it is damaged or cut off ({problem})"
        yield error(Code.CANNOT_READ, name, f"cannot read the file: {cause}")


def _unpack(
    name: str, file: IO[bytes], max_record_mb: float, layer: int
) -> Iterator[Record | KosumiError]:
    """What a file holds, told by its first bytes."""
    if layer > _MAX_LAYERS:
        raise error(Code.PAST_LIMIT, name, f"it is packed more than {_MAX_LAYERS} times over")
    start = file.read(_BLOCK)
    whole = io.BufferedReader(_Rejoined(start, file), 2**16)
    for mark, kind in _UNREAD_KINDS.items():
        if start.startswith(mark):
            hint = "unpack it, or use zip or tar"
            raise error(Code.UNKNOWN_FORMAT, name, f"{kind} archives are not read", hint)
    decompress = next((d for mark, d in _DECOMPRESSORS.items() if start.startswith(mark)), None)
    if decompress:
        yield from _unpack(name, decompress(whole), max_record_mb, layer + 1)
    elif start.startswith((b"PK\3\4", b"PK\5\6")):
        # Its index is at the end, so one that cannot be sought in must fit in memory.
        is_on_disk = layer == 0 and file.seekable()
        seekable = file if is_on_disk else io.BytesIO(_read(name, whole, max_record_mb))
        yield from _zip_members(name, seekable, max_record_mb, layer + 1)
    elif start[257:262] == b"ustar":
        yield from _tar_members(name, whole, max_record_mb, layer + 1)
    else:
        yield Record(name, _read(name, whole, max_record_mb))


def _zip_members(
    name: str, file: IO[bytes], max_record_mb: float, layer: int
) -> Iterator[Record | KosumiError]:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            inner = f"{name}/{member.filename}"
            if member.is_dir() or not _is_wanted(member.filename):
                continue
            if member.flag_bits & 1:
                hint = "unpack the archive first"
                yield error(Code.CANNOT_READ, inner, "it is locked with a password", hint)
            else:
                yield from _guarded(inner, partial(archive.open, member), max_record_mb, layer)


def _tar_members(
    name: str, file: IO[bytes], max_record_mb: float, layer: int
) -> Iterator[Record | KosumiError]:
    with tarfile.open(fileobj=file, mode="r|", tarinfo=_StrictMember) as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            if member.isfile() and _is_wanted(member.name):
                inner = f"{name}/{member.name.removeprefix('./')}"
                yield from _guarded(
                    inner, partial(archive.extractfile, member), max_record_mb, layer
                )


class _StrictMember(tarfile.TarInfo):
    """tarfile takes a header that is cut off or damaged for the archive's end."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Any:
        try:
            return super().frombuf(buf, encoding, errors)
        except tarfile.HeaderError as problem:
            if len(buf) == _BLOCK and not any(buf):
                raise
            raise EOFError(problem) from None


class _Rejoined(io.RawIOBase):
    """A stream with the bytes that were already read from it put back."""

    def __init__(self, start: bytes, rest: IO[bytes]) -> None:
        self._start = io.BytesIO(start)
        self._read_rest = getattr(rest, "read1", rest.read)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._start.read(len(buffer)) or self._read_rest(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _read(name: str, file: IO[bytes], max_record_mb: float) -> bytes:
    chunks, room = [], max_record_mb * 2**20
    while room >= 0 and (chunk := file.read(2**16)):
        chunks.append(chunk)
        room -= len(chunk)
    if room < 0:
        cause = f"the file is larger than the limit of {max_record_mb:g} MB"
        raise error(Code.PAST_LIMIT, name, cause, hint="raise the limit with --max-record-mb")
    return b"".join(chunks)
