"""An explanation as a tree of labels, from which text and pictures are made."""

from collections.abc import Iterator
from typing import Any, NamedTuple


class OutlineItem(NamedTuple):
    """`kind` is that of a step of a proof, or `failure`."""

    kind: str
    title: str
    notes: list[str]
    sentence: str
    children: list["OutlineItem"]


def of_answer(question: str, answer: dict[str, Any]) -> OutlineItem:
    if answer["holds"]:
        return of_proof(answer["proof"])
    causes = [*map(_of_failure, answer["failures"])]
    return OutlineItem("failure", f"{question} does not hold", [], "", causes)


def of_proof(step: dict[str, Any]) -> OutlineItem:
    notes = [f"{key} {step[key]:.3g}" for key in ("strength", "degree") if key in step]
    notes += {"given": ["given"], "absent": ["no such fact"]}.get(step["kind"], [])
    notes += [f"{step['file']}:{step['line']}"] if "line" in step else []
    notes += ["proved above"] * ("repeated" in step)
    notes += ["deeper steps left out"] * ("truncated" in step)
    children = [*map(of_proof, step["children"])]
    return OutlineItem(step["kind"], step["fact"], notes, step.get("sentence", ""), children)


def _of_failure(failure: dict[str, Any]) -> OutlineItem:
    children = [*map(_of_failure, failure["failures"])]
    children += [of_proof(failure["blocked_by"])] if "blocked_by" in failure else []
    title = f"{failure['condition']}: {failure['reason']}"
    return OutlineItem("failure", title, [f"{failure['file']}:{failure['line']}"], "", children)


def as_text(root: OutlineItem) -> str:
    return "\n".join(_lines(root))


def _lines(node: OutlineItem) -> Iterator[str]:
    yield node.title + (f"  [{', '.join(node.notes)}]" if node.notes else "")
    if node.sentence:
        yield ("│  " if node.children else "   ") + node.sentence
    for number, child in enumerate(node.children, 1):
        first, rest = ("└─ ", "   ") if number == len(node.children) else ("├─ ", "│  ")
        yield from ((rest if i else first) + line for i, line in enumerate(_lines(child)))
