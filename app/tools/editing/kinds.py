"""Telling the three kinds of file apart, and finding them in folders."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.base.files import check_access, read_bytes

RULES, FML, FUZZY_TEXT, ONTOLOGY = "rules", "fml", "fuzzy text", "ontology"
SUFFIXES = {
    ".dl": RULES,
    **dict.fromkeys((".fml", ".xml"), FML),
    **dict.fromkeys((".fll", ".fcl", ".fis"), FUZZY_TEXT),
    **dict.fromkeys((".ttl", ".owl", ".owx", ".rdf", ".nt"), ONTOLOGY),
    **dict.fromkeys((".ofn", ".omn", ".obo", ".jsonld"), ONTOLOGY),
}
_NOT_SOURCES = ("node_modules", "__pycache__", "site-packages")
_FIRST_TAG = re.compile(r"(?:<!--.*?-->|<[?!][^>]*|[^<]+)*+<(?:[\w.-]+:)?(\w+)", re.S)


def kind_of(path: Path) -> str | None:
    """By its suffix. Folders are searched for the files that have one."""
    return SUFFIXES.get(path.suffix.lower())


def read_as(path: Path) -> str:
    """The kind of a file that the user has named: a rule file may have any suffix."""
    return kind_of(path) or RULES


def is_fuzzy(path: Path) -> bool:
    return read_as(path) in (FML, FUZZY_TEXT)


def is_foreign_xml(path: Path, text: str) -> bool:
    """Whether this is some other program's `.xml`, such as a test report."""
    first = _FIRST_TAG.match(text) if path.suffix.lower() == ".xml" else None
    return first is not None and "fuzzy" not in first[1].lower()


def sources_in(path: Path, kinds: Collection[str] = SUFFIXES.values()) -> list[Path]:
    """A folder's files of these kinds, or else the path itself."""
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on some bad names.
        if files := list(files_under(path, *kinds)):
            return files
        hint = f"those are {', '.join(s for s, kind in SUFFIXES.items() if kind in kinds)}"
        raise error(Code.TOO_LITTLE_DATA, path, "the folder has no files to read", hint)
    if not os.path.exists(path):  # noqa: PTH110
        read_bytes(path)  # It words the error.
    return [path]


def files_under(folder: Path, *kinds: str) -> Iterator[Path]:
    """Of these kinds, or else all. In order of name, without hidden files and folders, installed
    packages or foreign XML."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(n for n in folders if n[0] != "." and n not in _NOT_SOURCES)
        for path in (Path(parent, name) for name in sorted(names) if name[0] != "."):
            if not kinds or (kind_of(path) in kinds and not is_foreign_xml(path, _start_of(path))):
                yield path


def stamp(path: Path) -> object:
    """It changes when the file does, and is None where there is no file."""
    with suppress(OSError, ValueError):
        return None if path.is_dir() else ((status := path.stat()).st_mtime_ns, status.st_size)
    return None


def _start_of(path: Path) -> str:
    """Of an `.xml` file, just its ASCII, which is enough to find the first tag in any encoding."""
    with suppress(OSError, KosumiError):  # Whoever reads the file reports it.
        if path.suffix.lower() == ".xml" and path.is_file():
            check_access(path)
            with path.open("rb") as file:
                return file.read(2**16).replace(b"\0", b"").decode("ascii", "ignore")
    return ""
