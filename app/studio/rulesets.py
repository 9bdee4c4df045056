"""The folder of rulesets that the studio runs and edits, each in a subfolder."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import resources
from pathlib import Path
from typing import Any

from kosumi.app.studio.refusal import BAD_INPUT, NOT_FOUND, Refusal
from kosumi.base import knowledge
from kosumi.base.files import confined

# The rulesets that the studio itself runs.
GO, COACH, PLAY, MOGO = "go", "coach", "play", "mogo"
NAME = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"
FUZZY = (".fml", ".xml", ".fll", ".fcl", ".fis")
ONTOLOGIES = (".ttl", ".nt", ".owl", ".rdf", ".owx")
SUFFIXES = (".dl", ".toml", ".md", ".csv", ".facts", *FUZZY, *ONTOLOGIES)
LIBRARIES = ("owl", "learning")  # The importer's and the learner's own rules.


def within(folder: Path) -> AbstractContextManager[None]:
    """In this block, rules reach no file outside the folder."""
    ontologies = Path(str(resources.files("kosumi.ontology")))
    return confined(folder, [ontologies, *(knowledge.RULESETS / name for name in LIBRARIES)])


def copy_folder(source: Path, target: Path) -> None:
    with whole(target) as partial:
        for name, _ in _entries(source, source):
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, partial / name)


@contextmanager
def whole(target: Path) -> Iterator[Path]:
    """A folder to fill, which becomes the target all at once."""
    partial = target.with_name(f".{target.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    yield partial
    partial.rename(target)


def names(root: Path) -> list[str]:
    return sorted(p.name for p in root.iterdir() if p.is_dir() and p.name[0] not in "._")


def folder_of(root: Path, name: str) -> Path:
    if name not in names(root):
        raise Refusal(NOT_FOUND, f"there is no ruleset '{name}'")
    return root / name


def files(folder: Path, suffixes: tuple[str, ...] = SUFFIXES) -> list[str]:
    return sorted(name for name, _ in _entries(folder, folder) if name.lower().endswith(suffixes))


def _entries(folder: Path, inner: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """A link counts only if it leads to a file of the folder."""
    start = "" if inner == folder else f"{inner.relative_to(folder).as_posix()}/"
    for entry in list(os.scandir(inner)) if inner.is_dir() else ():
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _entries(folder, Path(entry))
        elif entry.is_file():
            leaves = entry.is_symlink() and folder.resolve() not in Path(entry).resolve().parents
            if not leaves:
                yield start + entry.name, entry


def file_in(folder: Path, name: str) -> Path:
    """It need not exist."""
    is_usable = name.isprintable() and len(name.encode()) <= 200 and not set(name) & set("\\:")
    is_plain = not Path(name).is_absolute() and all(part[0] != "." for part in Path(name).parts)
    if not (is_usable and is_plain and Path(name).suffix.lower() in SUFFIXES):
        cause = f"a ruleset's file has a plain name ending in {' '.join(SUFFIXES)}"
        raise Refusal(BAD_INPUT, cause)
    if not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise Refusal(BAD_INPUT, f"'{name}' is outside the ruleset's folder")
    return folder / name


def entry_of(folder: Path) -> str | None:
    """The file that is run unless another is named."""
    runnable = (".dl", *FUZZY, *ONTOLOGIES)
    found = [name for name in files(folder) if name.endswith(runnable) and ".test." not in name]
    preferred = ("main.dl", "rules.dl", f"{folder.name}.dl")
    return min(found, key=lambda n: (n not in preferred, not n.endswith(".dl"), n), default=None)


def stamp(folder: Path) -> str:
    """Changes whenever a file does, in the studio or outside it."""
    stats = ((name, entry.stat()) for name, entry in _entries(folder, folder))
    states = sorted((name, s.st_size, s.st_mtime_ns, s.st_ino) for name, s in stats)
    return hashlib.sha256(repr(states).encode()).hexdigest()[:16]


def read_toml(path: Path) -> dict[str, Any]:
    with confined(path.parent):
        return knowledge.read_toml(path)


def as_utf8(text: str) -> bytes:
    """An XML declaration must not go on naming the encoding that the file once had."""
    declared = r"""\A(<\?xml[^>]*encoding\s*=\s*["'])(?!(?i:utf-8))[^"']*"""
    return re.sub(declared, r"\1UTF-8", text).encode()
