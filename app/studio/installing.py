"""The studio's copies of the shipped rulesets. One that nobody has edited follows each release."""

import hashlib
import json
import tempfile
from importlib import resources
from pathlib import Path

from kosumi.app.studio import rulesets
from kosumi.app.tools.authoring import projects
from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.writing import write_file

Files = dict[str, bytes]
_ONTOLOGY = "game-record"
_AS_SHIPPED = ".shipped"  # The digest of each file when it was copied in.


def install(root: Path) -> list[str]:
    """Returns the rulesets that stay behind the shipped version, because they were edited."""
    behind = []
    try:
        root.mkdir(parents=True, exist_ok=True)
        for name, files in _shipped().items():
            if not (root / name).exists():
                with rulesets.whole(root / name) as partial:
                    _renewed(partial, {}, files)
            elif (old := _copied(root / name)) and not _renewed(root / name, old, files):
                behind.append(name)
    except OSError as problem:
        cause = f"cannot keep the rules here: {problem.strerror}"
        raise error(Code.CANNOT_WRITE, root, cause) from None
    return behind


def _shipped() -> dict[str, Files]:
    """With the game-record ontology as one."""
    file = f"{_ONTOLOGY}.ttl"
    found = {_ONTOLOGY: {file: (resources.files("kosumi.ontology.games") / file).read_bytes()}}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sorted(projects.shipped().keys() - set(rulesets.LIBRARIES)):
            folder = Path(scratch, name)
            copies = projects.start(folder, name)
            found[name] = {one.relative_to(folder).as_posix(): one.read_bytes() for one in copies}
    return found


def _copied(folder: Path) -> dict[str, str]:
    """Nothing for a folder that the studio did not make."""
    try:
        return dict(json.loads((folder / _AS_SHIPPED).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _renewed(folder: Path, old: dict[str, str], files: Files) -> bool:
    """All files or none, since they rest on each other. Files that users added stay."""
    new = {name: _digest(data) for name, data in files.items()}
    if new == old:
        return True
    paths = {name: folder / name for name in old | new}
    now = {name: _digest(path.read_bytes()) for name, path in paths.items() if path.is_file()}
    # A file may be new already, if the last start was cut short.
    if any(now.get(name) not in (old.get(name), new.get(name)) for name in paths):
        return False
    for name in old.keys() - new.keys():
        paths[name].unlink(missing_ok=True)
    for name, data in (files | {_AS_SHIPPED: json.dumps(new).encode()}).items():
        write_file(folder / name, data, in_place=True)
    return True


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
