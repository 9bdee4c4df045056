"""A rule file and what it includes and imports, as bytes that can go to another machine."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from kosumi.base.files import read_bytes
from kosumi.kernel.inspect.text import Import
from kosumi.learner.drafting.source import SourcePiece


def packed(main: Path, pieces: Iterable[SourcePiece], text: str | None = None) -> dict[str, bytes]:
    """By relative path, the main file first. `text` takes the place of its own."""
    paths = set()
    for piece in pieces:
        paths.add(piece.file)
        if isinstance(piece.statement, Import):
            paths.add(piece.file.parent / piece.statement.path)
    whole = [Path(os.path.normpath(path.absolute())) for path in (main, *sorted(paths))]
    top = os.path.commonpath([path.parent for path in whole])
    files = {f"theory/{path.relative_to(top).as_posix()}": read_bytes(path) for path in whole}
    return files | ({} if text is None else {next(iter(files)): text.encode()})


@contextmanager
def unpacked(files: Mapping[str, bytes]) -> Iterator[Path]:
    """A folder that has the files, for as long as the block lasts."""
    with tempfile.TemporaryDirectory(prefix="kosumi-") as name:
        for file, data in files.items():
            (path := Path(name, file)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        yield Path(name)
