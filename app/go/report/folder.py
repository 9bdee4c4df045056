"""Writing each review's files under names of their own."""

import itertools
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from kosumi.app.go.analysis.review import Review
from kosumi.app.go.report.annotated_sgf import annotated_sgf
from kosumi.app.go.report.page import page
from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.writing import replacing


class ReportFolder:
    def __init__(self, path: Path) -> None:
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as problem:
            raise error(
                Code.CANNOT_WRITE, path, f"cannot make the folder: {problem.strerror}"
            ) from None
        self._path = path
        self._taken: set[str] = set()

    def write(self, review: Review, joseki: Sequence[str] = ()) -> dict[str, Path]:
        """Returns what it wrote. A second game of one name gets `-2`, and so on."""
        base = Path(review.file).stem
        numbered = itertools.chain([base], (f"{base}-{n}" for n in itertools.count(2)))
        stem = next(name for name in numbered if name.casefold() not in self._taken)
        self._taken.add(stem.casefold())
        html = page(review, joseki).encode("utf-8", "replace")
        files = {"Report": (self._path / f"{stem}.html", html)}
        if review.searched:
            files["Annotated game"] = (self._path / f"{stem}.annotated.sgf", annotated_sgf(review))
        with ExitStack() as finished:
            for path, content in files.values():
                finished.enter_context(replacing(path)).write_bytes(content)
        return {label: path for label, (path, _) in files.items()}
