"""An explanation as a tree of labels, from which text, HTML and pictures are made."""

import html
from collections.abc import Iterator
from typing import Any, NamedTuple

from kosumi.kernel.explain.sentences import with_short_floats

NO_INDIVIDUAL = "there is no individual"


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
    if len(causes) == 1 and (reason := answer["failures"][0]["reason"]).startswith(NO_INDIVIDUAL):
        return OutlineItem("failure", f"{question} does not hold: {reason}", [], "", [])
    return OutlineItem("failure", f"{question} does not hold", [], "", causes)


def of_proof(step: dict[str, Any]) -> OutlineItem:
    notes = [f"{key} {step[key]:.3g}" for key in ("strength", "degree") if key in step]
    notes += {"given": ["given"], "absent": ["no such fact"]}.get(step["kind"], [])
    notes += _place(step) if "line" in step else []
    notes += ["proved above"] * ("repeated" in step)
    notes += ["deeper steps left out"] * ("truncated" in step)
    children = [*map(of_proof, step["children"])]
    title = with_short_floats(step["fact"])
    return OutlineItem(step["kind"], title, notes, step.get("sentence", ""), children)


def _of_failure(failure: dict[str, Any]) -> OutlineItem:
    children = [*map(_of_failure, failure["failures"])]
    children += [of_proof(failure["blocked_by"])] if "blocked_by" in failure else []
    title = with_short_floats(f"{failure['condition']}: {failure['reason']}")
    return OutlineItem("failure", title, _place(failure), "", children)


def _place(step: dict[str, Any]) -> list[str]:
    return [f"{step['file']}:{step['line']}" if step["line"] else step["file"]]


def as_html(node: OutlineItem, open_levels: int = 3) -> str:
    """A tree that folds, with no script or style sheet, as a notebook shows it."""
    title, notes, sentence = map(html.escape, (node.title, ", ".join(node.notes), node.sentence))
    label = f'<code>{title}</code> <small style="opacity:.7">{notes}</small>'
    label += f'<div style="margin-left:1em">{sentence}</div>' * bool(sentence)
    if not node.children:
        return f'<div style="margin-left:1em">{label}</div>'
    children = "".join(as_html(child, open_levels - 1) for child in node.children)
    is_open = ' open=""' * (open_levels > 0)
    branch = (
        f'<div style="margin-left:.3em;padding-left:1em;border-left:1px solid #8886">{children}'
    )
    return f"<details{is_open}><summary>{label}</summary>{branch}</div></details>"


def as_text(root: OutlineItem) -> str:
    return "\n".join(_lines(root))


def _lines(node: OutlineItem) -> Iterator[str]:
    yield node.title + (f"  [{', '.join(node.notes)}]" if node.notes else "")
    if node.sentence:
        yield ("│  " if node.children else "   ") + node.sentence
    for number, child in enumerate(node.children, 1):
        first, rest = ("└─ ", "   ") if number == len(node.children) else ("├─ ", "│  ")
        yield from ((rest if i else first) + line for i, line in enumerate(_lines(child)))
