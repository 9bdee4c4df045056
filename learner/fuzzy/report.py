"""A learned system, as text and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from kosumi.base.wording import counted, listed
from kosumi.learner.fuzzy.inducer import FuzzyInduction, FuzzyScore
from kosumi.learner.induction.report import rule_lines, score_lines


def lines(found: FuzzyInduction, most: int) -> Iterator[str]:
    """At most so many rows of each kind are listed; 0 is all."""
    for rule in found.rules:
        yield from rule_lines(rule, rule.text, rule.sentence, lambda line: f"line {line}", most)
    inputs, rules = _inputs(found), counted(len(found.rules), "rule")
    yield f"{rules} on {counted(len(inputs), 'input')}: {listed(inputs)}."
    yield from score_lines(found, _scores)


def _inputs(found: FuzzyInduction) -> list[str]:
    return [variable.column for variable in found.system.model.inputs]


def _scores(score: FuzzyScore) -> str:
    if score.accuracy is None:
        return (
            f"root mean squared error {score.error:.4g}; the mean alone has {score.baseline:.4g}."
        )
    accuracy = score.accuracy if score.accuracy == 1 else min(score.accuracy, 0.999)
    return f"accuracy {accuracy:.1%}; the commonest class alone has {score.baseline:.1%}."


def as_json(found: FuzzyInduction) -> dict[str, Any]:
    return {
        "goal": found.goal,
        "inputs": _inputs(found),
        "rules": [*map(asdict, found.rules)],
        "training": found.training._asdict(),
        "held_out": found.held_out and found.held_out._asdict(),
        "stopped": found.stopped,
    }
