"""Examples: sets of facts for a theory to run on."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.files import check_access, current_run


@dataclass(frozen=True)
class Example:
    """`facts` and `folder` are as `facts` and `facts_dir` of `Program.run`."""

    name: str
    facts: Mapping[str, Any] = field(default_factory=dict)
    folder: Path | None = None


def read_examples(folder: str | os.PathLike[str]) -> list[Example]:
    """One for each subfolder, with "2" before "10". Their facts are read when they are run."""
    folder = Path(folder)
    check_access(folder)
    try:
        found = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    except OSError as problem:
        cause = f"cannot read the examples: {problem.strerror}"
        raise error(Code.CANNOT_READ, folder, cause) from None
    subfolders = sorted(filter(Path.is_dir, found), key=_natural_order)
    if not subfolders:
        has_facts = any(path.suffix == ".facts" for path in found)
        hint = "move these facts into a subfolder" if has_facts else "make one for each example"
        cause = "there is no example here, as there is no subfolder"
        raise error(Code.TOO_LITTLE_DATA, folder, cause, hint)
    for file in folder.glob("*/*.facts"):  # So that no output replaces one that is yet to be read.
        current_run().note_read(file)
    return [Example(path.name, folder=path) for path in subfolders]


def _natural_order(path: Path) -> list[str]:
    return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), path.name), path.name]
