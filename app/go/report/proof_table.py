"""Many proofs as one table, in which a step that they share stands once."""

from collections import deque
from functools import cache
from pathlib import Path
from typing import Any

from kosumi.kernel import Proof
from kosumi.kernel.inspect.runs import with_short_floats


class ProofTable:
    """A step is [kind, fact, sentence, place, degree, children, children left out].

    Its texts are numbers in `texts`, and its children numbers in `steps`. Children are null where
    the depth ran out.
    """

    def __init__(self, rules: Path) -> None:
        self._steps: list[list[Any]] = []
        self._numbers: dict[object, int] = {}
        self._depths: dict[int, int] = {}
        self._texts: dict[str, int] = {}
        self._rules = rules
        self._file_name = cache(self._shown_name)

    def _shown_name(self, file: str) -> str:
        """A page is for sending on, so it names no folder outside the rules."""
        path = Path(file)
        return (
            path.relative_to(self._rules).as_posix()
            if path.is_relative_to(self._rules)
            else path.name
        )

    def add(self, proof: Proof | None, depth: int) -> int | None:
        if proof is None:
            return None
        root = self._number(proof)
        pending = deque([(proof, root, depth)])
        while pending:
            step, number, left = pending.popleft()
            if left <= self._depths.get(number, 0):
                continue
            self._depths[number] = left
            numbers = [self._number(child) for child in step.children]
            self._steps[number][5:] = numbers, step.left_out
            # A fuzzy system always unfolds whole: its rules are what a reader came for.
            pending += (
                (child, n, max(left - 1, child.kind.startswith("fuzzy")))
                for child, n in zip(step.children, numbers, strict=True)
            )
        return root

    def _number(self, step: Proof) -> int:
        degree = None if step.degree is None else round(step.degree, 3)
        is_leaf = step.kind in ("given", "test", "absent", "membership")
        key = (step.kind, step.fact, step.file, degree) if is_leaf else step
        if key not in self._numbers:
            self._numbers[key] = len(self._steps)
            place = f"{self._file_name(step.file)}:{step.line}" if step.file else ""
            said = step.kind, with_short_floats(step.fact), f"{step.sentence} {step.remark}".strip()
            texts = [self._texts.setdefault(text, len(self._texts)) for text in (*said, place)]
            self._steps.append([*texts, degree, [] if is_leaf else None, 0])
        return self._numbers[key]

    def to_json(self) -> dict[str, Any]:
        return {"steps": self._steps, "texts": list(self._texts)}
