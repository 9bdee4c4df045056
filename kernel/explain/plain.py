"""An explanation in sentences alone: each conclusion, with its reasons indented below it."""

from collections.abc import Iterator, Sequence

from kosumi.kernel.explain.sentences import with_short_floats
from kosumi.kernel.explain.steps import Failure, Proof

_Line = tuple[int, str]  # How far it is indented, and its sentence.


def of_proof(proof: Proof, depth: int) -> str:
    return _as_text(_Teller(depth).whole(proof, 0))


def of_failures(question: str, failures: Sequence[Failure], depth: int) -> str:
    lines = _Teller(depth).failures(failures, int(not all(f.sentence for f in failures)))
    opening = [(0, f"{question} does not hold.")] * (not all(f.sentence for f in failures))
    return _as_text([*opening, *lines])


def _as_text(lines: Sequence[_Line]) -> str:
    return "\n".join("  " * (level - 1) + "- " * bool(level) + text for level, text in lines)


class _Teller:
    """Says each sentence once. A step with no sentence gives its place to its reasons."""

    def __init__(self, depth: int) -> None:
        self._depth, self._said = depth, set[str]()
        self._seen: set[Proof] = set()

    def whole(self, proof: Proof, level: int) -> list[_Line]:
        """The facts stand in for sentences where the rules have none."""
        if _words(proof):
            return [*self._steps(proof, level, self._depth)]
        reasons = [*self._steps(proof, level + 1, self._depth)]
        facts = (step for step in proof.children if step.kind != "test")
        reasons = reasons or [(level + 1, _bare(step)) for step in facts]
        return [(level, _bare(proof)), *reasons]

    def _steps(self, step: Proof, level: int, depth: int) -> Iterator[_Line]:
        if step in self._seen:
            return
        self._seen.add(step)
        if said := self._new(_words(step)):
            yield level, _words(step)
        below = level + said
        if depth <= 0:
            yield from [(below, "…")] * bool(step.children and self._new("…"))
        elif step.kind == "fuzzy":
            for strongest in sorted(step.children, key=lambda rule: -(rule.degree or 0))[:1]:
                text = f"The rule that weighed most: {strongest.fact.partition(': ')[2]}."
                yield from [(below, text)] * self._new(text)
        elif step.kind == "aggregate":
            lines = [line for row in step.children for line in self._steps(row, below, depth - 1)]
            yield from lines + [(below, step.wording)] * bool(lines and step.wording)
        else:
            for child in step.children:
                yield from self._steps(child, below, depth - 1)

    def failures(self, failures: Sequence[Failure], level: int) -> list[_Line]:
        lines: list[_Line] = []
        for failure in failures:
            below = level
            if failure.sentence and self._new(denial := f"Not established: {failure.sentence}"):
                lines.append((level, denial))
                below += 1
            cause = failure.plain
            cause = f"{failure.condition}: {failure.reason}." if cause is None else cause
            if self._new(cause):
                lines.append((below, with_short_floats(cause)))
                below += 1
            if proof := failure.blocked_by or failure.grounds:
                instead = [*self._steps(proof, below, self._depth)]
                lines += [(at, "But: " * (at == below and not cause) + s) for at, s in instead]
            lines += self.failures(failure.causes, below)
        return lines

    def _new(self, sentence: str) -> bool:
        is_new = bool(sentence) and sentence not in self._said
        self._said.add(sentence)
        return is_new


def _words(step: Proof) -> str:
    if step.kind in ("rule", "given"):
        return step.sentence or step.wording
    return step.wording if step.kind == "axiom" else ""


def _bare(step: Proof) -> str:
    fact = with_short_floats(step.fact)
    return f"{fact[1:]} does not hold." if step.kind == "absent" else f"{fact} holds."
