"""What an explanation is made of, as objects, JSON and text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from kosumi.kernel.errors import Place
from kosumi.kernel.limits import DEFAULT_PROOF_DEPTH, MAX_PROOF_DEPTH
from kosumi.kernel.logic.syntax import Value


@dataclass(eq=False)
class Proof:
    """One step: `fact` holds because of `children`, which are worked out when first read.

    `kind` is one of rule, given, test, absent, aggregate, fuzzy, fuzzy_rule and membership.
    """

    kind: str
    fact: str
    sentence: str = ""
    file: str = ""
    line: int = 0
    bindings: dict[str, Value] = field(default_factory=dict)
    degree: float | None = None
    _premises: Callable[[], Sequence["Proof"]] = field(default=tuple, repr=False)

    @cached_property
    def children(self) -> list["Proof"]:
        return list(self._premises())

    def to_json(self, depth: int = DEFAULT_PROOF_DEPTH) -> dict[str, Any]:
        """A step that came before is marked `repeated`, and one below `depth` `truncated`."""
        return self._json(min(depth, MAX_PROOF_DEPTH), set())

    def _json(self, depth: int, seen: set["Proof"]) -> dict[str, Any]:
        step: dict[str, Any] = {"kind": self.kind, "fact": self.fact}
        step |= {
            key: getattr(self, key) for key in ("sentence", "file", "line") if getattr(self, key)
        }
        if self.bindings:
            step["bindings"] = _json_values(self.bindings)
        if self.degree is not None:
            step["strength" if self.kind == "fuzzy_rule" else "degree"] = self.degree
        if self.children and (self in seen or depth <= 0):
            return step | {"repeated" if self in seen else "truncated": True, "children": []}
        seen.add(self)
        return step | {"children": [child._json(depth - 1, seen) for child in self.children]}

    def __str__(self) -> str:
        return "\n".join(_proof_lines(self.to_json()))


@dataclass(frozen=True)
class Failure:
    """How near one rule came: with `bindings`, every condition before `condition` held.

    `causes` says why a missing atom is missing; `blocked_by` proves the fact that a negation met.
    """

    condition: str
    reason: str
    place: Place
    bindings: dict[str, Value] = field(default_factory=dict)
    causes: Sequence["Failure"] = ()
    blocked_by: Proof | None = None

    def to_json(self, depth: int) -> dict[str, Any]:
        return {
            "condition": self.condition,
            "reason": self.reason,
            "file": self.place.file,
            "line": self.place.line,
            "bindings": _json_values(self.bindings),
            "failures": [cause.to_json(depth) for cause in self.causes],
            **({"blocked_by": self.blocked_by.to_json(depth)} if self.blocked_by else {}),
        }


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
        answer = self.to_json(depth)
        if self.holds:
            return "\n".join(_proof_lines(answer["proof"]))
        branches = [_failure_lines(failure) for failure in answer["failures"]]
        return "\n".join(_tree([f"{self._question} does not hold"], branches))

    __str__ = __repr__ = to_text


def _json_values(bindings: dict[str, Value]) -> dict[str, Value]:
    """JSON has no NaN or infinity, so those become text."""
    return {k: str(v) if isinstance(v, float) and v - v != 0 else v for k, v in bindings.items()}


def _tree(label: list[str], branches: Sequence[Iterator[str]]) -> Iterator[str]:
    yield label[0]
    yield from (("│  " if branches else "   ") + line for line in label[1:])
    for number, branch in enumerate(branches, 1):
        first, rest = ("└─ ", "   ") if number == len(branches) else ("├─ ", "│  ")
        yield first + next(branch)
        yield from (rest + line for line in branch)


def _proof_lines(step: dict[str, Any]) -> Iterator[str]:
    notes = [f"{key} {step[key]:.3g}" for key in ("strength", "degree") if key in step]
    notes += {"given": ["given"], "absent": ["no such fact"]}.get(step["kind"], [])
    notes += [f"{step['file']}:{step['line']}"] if "line" in step else []
    notes += (
        ["proved above"]
        if "repeated" in step
        else ["deeper steps left out"] * ("truncated" in step)
    )
    label = [step["fact"] + (f"  [{', '.join(notes)}]" if notes else "")]
    label += [step["sentence"]] if "sentence" in step else []
    return _tree(label, [_proof_lines(child) for child in step["children"]])


def _failure_lines(failure: dict[str, Any]) -> Iterator[str]:
    label = f"{failure['condition']}: {failure['reason']}  [{failure['file']}:{failure['line']}]"
    branches = [_failure_lines(cause) for cause in failure["failures"]]
    if "blocked_by" in failure:
        branches.append(_proof_lines(failure["blocked_by"]))
    return _tree([label], branches)
