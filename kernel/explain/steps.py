"""What an explanation is made of, as objects and as JSON."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from kosumi.base.errors import Place
from kosumi.base.limits import DEFAULT_PROOF_DEPTH, MAX_PROOF_DEPTH
from kosumi.kernel.explain import outline
from kosumi.kernel.logic.check.printing import show_value
from kosumi.kernel.logic.check.spelling import to_json
from kosumi.kernel.logic.syntax.tree import Value


@dataclass(eq=False)
class Proof:
    """One step: `fact` holds because of `children`, which are worked out when first read.

    `kind` is rule, axiom, given, test, absent, aggregate, fuzzy, fuzzy_rule or membership.
    `wording` is the fact itself as a sentence, and `remark` is said of the proof and not the fact.
    `left_out` counts the matches of an aggregate that its children do not show.
    """

    kind: str
    fact: str
    sentence: str = ""
    file: str = ""
    line: int = 0
    bindings: dict[str, Value] = field(default_factory=dict)
    degree: float | None = None
    _premises: Callable[[], Sequence["Proof"]] = field(default=tuple, repr=False)
    wording: str = ""
    remark: str = ""
    left_out: int = 0

    @cached_property
    def children(self) -> list["Proof"]:
        return list(self._premises())

    def to_json(self, depth: int = DEFAULT_PROOF_DEPTH) -> dict[str, Any]:
        """A step that came before is marked `repeated`, and one below `depth` `truncated`."""
        return self._json(min(depth, MAX_PROOF_DEPTH), set())

    def _json(self, depth: int, seen: set["Proof"]) -> dict[str, Any]:
        step: dict[str, Any] = {"kind": self.kind, "fact": self.fact}
        said = f"{self.sentence} {self.remark}".strip()
        if self.kind == "axiom" and self.sentence and self.remark:
            said = f"{self.remark.removesuffix('.')}, by: {self.sentence}"
        source = {"sentence": said, "file": self.file, "line": self.line}
        step |= {key: value for key, value in source.items() if value}
        if self.left_out:
            step["left_out"] = self.left_out
        if self.bindings:
            step["bindings"] = _json_values(self.bindings)
        if self.degree is not None:
            step["strength" if self.kind == "fuzzy_rule" else "degree"] = self.degree
        if self.children and (self in seen or depth <= 0):
            return step | {"repeated" if self in seen else "truncated": True, "children": []}
        seen.add(self)
        return step | {"children": [child._json(depth - 1, seen) for child in self.children]}

    def __str__(self) -> str:
        return outline.as_text(outline.of_proof(self.to_json()))

    def _repr_html_(self) -> str:
        return outline.as_html(outline.of_proof(self.to_json()))


@dataclass(frozen=True)
class Failure:
    """How near one rule came: with `bindings`, `condition` is what it lacked.

    `causes` says why a missing atom is missing; `blocked_by` proves what holds in its way.
    A plain explanation has the rule's `sentence`, and then `plain` if there is one, which is empty
    where the causes say it all. It also tells the `grounds` of a value that a comparison refused.
    """

    condition: str
    reason: str
    place: Place
    bindings: dict[str, Value] = field(default_factory=dict)
    causes: Sequence["Failure"] = ()
    blocked_by: Proof | None = None
    sentence: str = ""
    plain: str | None = None
    grounds: Proof | None = None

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


def _json_values(bindings: dict[str, Value]) -> dict[str, Any]:
    """JSON has no NaN or infinity and its readers recurse, so those and records become text."""
    return {
        name: show_value(v)
        if isinstance(v, tuple) or (isinstance(v, float) and v - v != 0)
        else to_json(v)
        for name, v in bindings.items()
    }
