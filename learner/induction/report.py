"""What was learned, as text and as JSON."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from kosumi.base.wording import counted
from kosumi.kernel.inspect.rules import Row, show_fact, to_json
from kosumi.kernel.inspect.text import format_rules
from kosumi.learner.induction.inducer import TIME, Induction
from kosumi.learner.induction.labels import LEAST_TO_HOLD_OUT, Confusion


def lines(found: Induction, most: int) -> Iterator[str]:
    """At most so many rows of each kind are listed; 0 is all."""

    def rows(title: str, some: Sequence[Row]) -> Iterator[str]:
        shown = [show_fact(found.goal, row) for row in some[: most or None]]
        if shown:
            more = f", and {len(some) - len(shown):,} more" * (len(some) > len(shown))
            yield f"{title}: {', '.join(shown)}{more}"

    for rule in found.rules:
        yield format_rules(rule.text).rstrip()
        told = rule.sentence.replace("{", "").replace("}", "")
        yield textwrap.fill(told, 100, initial_indent="  ", subsequent_indent="  ")
        yield f"  {rule.coverage}"
        yield from rows("  rightly", rule.right + rule.held_out_right)
        yield from rows("  wrongly", rule.wrong + rule.held_out_wrong)
        yield ""
    if not found.rules:
        yield f"No rule for {found.goal} was found that is shorter than listing its rows."
    yield from rows("No rule gives", found.missed)
    yield f"On the {counted(found.training.rows, 'row')} learned from: {_scores(found.training)}"
    if found.held_out:
        yield f"On {counted(found.held_out.rows, 'held-out row')}: {_scores(found.held_out)}"
    if found.before:
        yield f"The rules as they were, on the same rows: {_scores(found.before)}"
    if not found.held_out:
        yield "No row was held out, so this says nothing of other rows."
        if found.training.true_positives + found.training.false_negatives < LEAST_TO_HOLD_OUT:
            yield f"By default some are, once {LEAST_TO_HOLD_OUT} rows are labelled true."
    elif found.held_out.errors and not found.training.errors:
        yield "Only held-out rows are wrong. To learn from them too, add --held-out 0."
    if found.stopped:
        cause = "reached --max-seconds" if found.stopped == TIME else "was interrupted"
        yield f"The search {cause}; these are its best rules so far."


def _scores(score: Confusion) -> str:
    true = score.true_positives + score.false_negatives
    false = score.false_positives + score.true_negatives
    # With any error, rounding must not make it look perfect.
    accuracy = min(score.accuracy, 0.999) if score.errors else 1
    text = f"accuracy {accuracy:.1%}, with {score.true_positives:,} of {true:,} true rows given"
    return text + f" and {score.false_positives:,} of {false:,} false ones" * bool(false) + "."


def as_json(found: Induction) -> dict[str, Any]:
    def rows(some: Sequence[Row]) -> list[Any]:
        return [[*map(to_json, row)] for row in some]

    def score(one: Confusion | None) -> dict[str, float] | None:
        return None if one is None else {**one._asdict(), "accuracy": one.accuracy}

    rules = [
        {
            key: rows(value) if isinstance(value, list) else value
            for key, value in vars(rule).items()
        }
        for rule in found.rules
    ]
    scores = {name: score(getattr(found, name)) for name in ("training", "held_out", "before")}
    rest = {"removed": found.removed, "missed": rows(found.missed), "stopped": found.stopped}
    return {"goal": found.goal, "rules": rules, **rest, **scores}
