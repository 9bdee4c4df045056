"""The answer to a question, and the forms in which it can be read."""

from collections.abc import Sequence
from typing import Any

from kosumi.base.limits import DEFAULT_PROOF_DEPTH, MAX_PROOF_DEPTH
from kosumi.kernel.explain import outline, plain
from kosumi.kernel.explain.picture import draw
from kosumi.kernel.explain.steps import Failure, Proof

__all__ = ["Explanation", "Failure", "Proof"]


class Explanation:
    """The answer of `Result.why`: true, with a `proof`, if the fact holds."""

    def __init__(
        self, question: str, proof: Proof | None, failures: Sequence[Failure] = ()
    ) -> None:
        self._question, self._failures = question, failures
        self.proof = proof
        self.holds = proof is not None

    def __bool__(self) -> bool:
        return self.holds

    def to_json(self, depth: int = DEFAULT_PROOF_DEPTH) -> dict[str, Any]:
        if self.proof:
            return {"holds": True, "proof": self.proof.to_json(depth)}
        return {"holds": False, "failures": [failure.to_json(depth) for failure in self._failures]}

    def to_text(self, depth: int = DEFAULT_PROOF_DEPTH) -> str:
        return outline.as_text(outline.of_answer(self._question, self.to_json(depth)))

    def to_svg(self, depth: int = DEFAULT_PROOF_DEPTH) -> str:
        return draw(outline.of_answer(self._question, self.to_json(depth)))

    def to_plain(self, depth: int = DEFAULT_PROOF_DEPTH) -> str:
        """The sentences alone, for the person affected."""
        depth = min(depth, MAX_PROOF_DEPTH)
        if self.proof:
            return plain.of_proof(self.proof, depth)
        return plain.of_failures(self._question, self._failures, depth)

    def _repr_html_(self) -> str:
        return outline.as_html(outline.of_answer(self._question, self.to_json()))

    __str__ = __repr__ = to_text
