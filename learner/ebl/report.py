"""What learning and reordering did, as text and as JSON."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from kosumi.base.wording import counted
from kosumi.kernel.inspect.counting import Count
from kosumi.learner.ebl.learner import Learner, Summary
from kosumi.learner.ebl.reordering import Reordered, RuleReport

_WIDEST_CONDITION = 40
_ORDERS = {"before": "before", "after": "after", "planned": "the kernel's plan"}


def learning(learner: Learner, summary: Summary, out: Path) -> str:
    goals = " or ".join(goal.name for goal in learner.theory.goals)
    examples, kept = counted(summary.examples, "example"), len(learner.ordered())
    rest = "no rule" if learner.settings.alone else "only the theory"
    if not learner.rules:
        cause = "nothing was explained" if summary.facts else f"no rule of the theory gives {goals}"
        return f"There is nothing to learn: in {examples}, {cause}. {out} has {rest}."
    lines = [f"Learned {counted(len(learner.rules), 'rule')} from {examples}."]
    if subsumed := learner.tally["subsumed"]:
        lines[0] += f" Other rules subsumed {subsumed:,} more."
    if dropped := len(learner.rules) - kept:
        lines.append(f"Dropped {dropped:,} for costing more than they save; --keep-all keeps them.")
    share = summary.anticipated / summary.facts if summary.facts else 0
    facts = f"{summary.anticipated:,} of the examples' {counted(summary.facts, 'fact')}"
    lines.append(f"{out} has {counted(kept, 'rule')}, anticipating {facts} ({share:.0%}).")
    return "\n".join(lines)


def learning_json(learner: Learner, summary: Summary, out: Path) -> dict[str, Any]:
    rules = [
        {
            "number": rule.number,
            "goal": rule.goal,
            "text": rule.text.strip(),
            "sentence": rule.sentence,
            "example": rule.example,
            "fact": rule.fact,
            "sources": [{"file": file, "line": line} for file, line in rule.sources],
            "built_on": rule.built_on,
            "examples": rule.examples,
            "utility": rule.utility,
            "kept": rule.is_kept,
        }
        for rule in learner.rules
    ]
    return {"file": str(out), **vars(summary), "rules": rules}


def reordering(done: Reordered, out: Path) -> Iterator[str]:
    for report in done.rules:
        yield f"{report.file}:{report.line}  {report.relation}"
        columns = [_column(title, getattr(report, order)) for order, title in _ORDERS.items()]
        for cells in zip_longest(*columns, fillvalue=""):
            yield "  " + "    ".join(cells).rstrip()
        yield ""
    if not done.rules:
        yield "No rule has more than one condition to order."
    else:
        before = sum(report.before.instantiations for report in done.rules)
        after = sum(report.after.instantiations for report in done.rules)
        least = "at least " * any(not report.before.is_complete for report in done.rules)
        gain = f", {least}{before / after:,.1f} times fewer" if before > after > 0 else ""
        yield f"Instantiations: {least}{before:,} before, {after:,} after{gain}."
    fixed = f", with as_written on {', '.join(done.as_written)}" * bool(done.as_written)
    yield f"Wrote {out}{fixed}."


def _column(title: str, count: Count) -> list[str]:
    total = "total" if count.is_complete else "total, until counting stopped"
    rows = [(title, ""), *((_short(text), f"{n:,}") for text, n in count.conditions)]
    rows.append((total, f"{count.instantiations:,}"))
    left, right = (max(len(row[side]) for row in rows) for side in (0, 1))
    return [f"{text:<{left}}  {number:>{right}}" for text, number in rows]


def _short(text: str) -> str:
    return text if len(text) <= _WIDEST_CONDITION else text[: _WIDEST_CONDITION - 1] + "…"


def reordering_json(report: RuleReport, done: Reordered) -> dict[str, Any]:
    def order(count: Count) -> dict[str, Any]:
        conditions = [{"condition": text, "instantiations": n} for text, n in count.conditions]
        totals = {"instantiations": count.instantiations, "complete": count.is_complete}
        return {**totals, "conditions": conditions}

    place = {"file": report.file, "line": report.line, "relation": report.relation}
    orders = {name: order(getattr(report, name)) for name in _ORDERS}
    return {**place, "as_written": report.relation in done.as_written, **orders}
