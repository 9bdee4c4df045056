"""What was learned, as text and as JSON."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from kosumi.base.wording import counted
from kosumi.kernel.inspect.rules import Row, show_fact, to_json
from kosumi.kernel.inspect.text import format_rules
from kosumi.learner.induction.inducer import TIME, InducedRule, Induction
from kosumi.learner.induction.labels import Confusion


def lines(found: Induction, most: int) -> Iterator[str]:
    """At most so many rows of each kind are listed; 0 is all."""
    show = partial(show_fact, found.goal)
    for rule in found.rules:
        told = rule.sentence.replace("{", "").replace("}", "")
        yield from rule_lines(rule, format_rules(rule.text).rstrip(), told, show, most)
    if not found.rules:
        yield f"No rule for {found.goal} was found that is shorter than listing its rows."
    yield from _rows("No rule gives", found.missed, show, most)
    if found.before:
        side = "held-out rows" if found.held_out else "rows learned from"
        yield f"Before, on the {side}: {_scores(found.before)}"
    yield from score_lines(found, _scores)
    if found.held_out and found.held_out.errors and not found.training.errors:
        yield "Only held-out rows are wrong. To learn from them too, add --held-out 0."


def rule_lines(
    rule: InducedRule, text: str, sentence: str, show: Callable[[Any], str], most: int
) -> Iterator[str]:
    yield text
    yield textwrap.fill(sentence, 100, initial_indent="  ", subsequent_indent="  ")
    yield f"  {rule.coverage}"
    yield from _rows("  rightly", rule.right + rule.held_out_right, show, most)
    yield from _rows("  wrongly", rule.wrong + rule.held_out_wrong, show, most)
    yield ""


def score_lines(found: Any, show: Callable[[Any], str]) -> Iterator[str]:
    """For logic rules or a fuzzy system."""
    yield f"On the {counted(found.training.rows, 'row')} learned from: {show(found.training)}"
    if found.held_out:
        yield f"On {counted(found.held_out.rows, 'held-out row')}: {show(found.held_out)}"
    else:
        yield "No row was held out, so this says nothing of other rows. See --held-out."
    if found.stopped:
        cause = "reached --max-seconds" if found.stopped == TIME else "was interrupted"
        yield f"The search {cause}; these are its best rules so far."


def _rows(title: str, rows: Sequence[Any], show: Callable[[Any], str], most: int) -> Iterator[str]:
    if shown := [*map(show, rows[: most or None])]:
        more = f", and {len(rows) - len(shown):,} more" * (len(rows) > len(shown))
        yield f"{title}: {', '.join(shown)}{more}"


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
