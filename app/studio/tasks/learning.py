"""Learning from examples. What was learned stays in the worker until its rules are chosen.

Each method gives a `summary`, its numbered `rules`, and the `file` that they would go into.
"""

import itertools
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from kosumi.app.studio import rulesets
from kosumi.app.studio.database import Row
from kosumi.app.studio.refusal import BAD_INPUT, CONFLICT, Refusal, without_folders
from kosumi.app.studio.tasks.cases import cases, maker_for
from kosumi.app.studio.tasks.context import Context
from kosumi.base.files import read_text
from kosumi.base.wording import counted
from kosumi.kernel import KosumiError
from kosumi.kernel.fuzzy.formats.writer import write
from kosumi.kernel.inspect.text import Include, parse
from kosumi.learner.ebl import Example, Learner, Settings, Theory
from kosumi.learner.fuzzy import induce_fuzzy
from kosumi.learner.induction import induce


class _Learned(NamedTuple):
    """`rules` pairs each number with the rule's text and a note. `text` takes those accepted."""

    summary: str
    rules: dict[int, tuple[str, str]]
    file: str
    text: Callable[[list[int]], str]
    base: str = ""


_held: dict[tuple[int, Path], _Learned] = {}


def learn(context: Context, user: int, folder: Path, file: str, asked: Row) -> Any:
    with rulesets.within(folder):
        learned = _METHODS[asked["method"]](context, folder, file, asked)
        base = read_text(folder / learned.file) if (folder / learned.file).is_file() else ""
    _held[user, folder] = learned._replace(base=base)
    rules = [{"number": n, "text": text, "note": note} for n, (text, note) in learned.rules.items()]
    found = {"summary": learned.summary, "rules": rules, "file": learned.file}
    return without_folders(found, folder)


def accept(_: Context, user: int, folder: Path, numbers: list[int]) -> Row:
    """An edit of the file as it was when the rules were learned."""
    if not (learned := _held.get((user, folder))):
        raise Refusal(CONFLICT, "the learned rules are no longer held: start the run again")
    for number in set(numbers) - learned.rules.keys():
        raise Refusal(BAD_INPUT, f"no rule {number} was learned")
    with rulesets.within(folder):
        return {"file": learned.file, "text": learned.text(numbers), "base": learned.base}


def _by_explanation(context: Context, folder: Path, file: str, asked: Row) -> _Learned:
    """With no `examples` of facts, each of the ruleset's folders of facts files is one."""
    program = context.program(folder, file)
    trials = [{"facts": facts} for facts in asked["examples"]] or [{"cells": asked["cells"]}]
    found = [case for trial in trials for case in cases(program, folder, trial)]
    examples = [Example(c.name or str(i), c.facts, c.folder) for i, c in enumerate(found, 1)]
    if asked["generate"]:
        if not (maker := maker_for(program)):
            raise Refusal(BAD_INPUT, "examples can be made only for the rules of cubes and firm")
        examples = maker.examples(asked["generate"])
    theory = Theory(folder / file, asked["goal"], limits=context.settings.limits)
    learner, out = _resumed(theory, Settings(alone=asked["alone"]), folder)
    earlier = {rule.number for rule in learner.rules}
    for done, example in enumerate(examples, 1):
        learner.learn(example)
        context.progress(done, len(examples) + 1)
    learner.finish(examples)
    rules = {}
    for rule in (rule for rule in learner.rules if rule.number not in earlier):
        use = f"It applies in {counted(rule.examples, 'example')}"
        use += ", and costs more time than it saves" * (not rule.is_kept)
        rules[rule.number] = (
            rule.text.strip(),
            f"From {rule.fact} in example {rule.example}. {use}.",
        )
    summary = f"{counted(len(rules), 'new rule')} for {asked['goal']}"
    summary += f", from {counted(len(examples), 'example')}."
    summary += f" {out} has {len(earlier)} already." * bool(earlier)
    return _Learned(summary, rules, out, lambda new: learner.text(folder / out, [*earlier, *new]))


def _resumed(theory: Theory, settings: Settings, folder: Path) -> tuple[Learner, str]:
    """From the first file of rules that were learned for this goal from the theory as it stands."""
    for number in itertools.count(1):
        learner, out = Learner(theory, settings), f"learned{number if number > 1 else ''}.dl"
        if not (folder / out).exists():
            break
        with suppress(KosumiError):
            learner.resume(folder / out)
            if learner.rules and all(r.rule.relation in theory.goals for r in learner.rules):
                break
    return learner, out


def _from_labels(context: Context, folder: Path, file: str, asked: Row) -> _Learned:
    """The rules go into the file itself, unless it has parts, which would have to be put in it."""
    out = file
    if any(isinstance(one, Include) for one in parse(read_text(folder / file), file)):
        out = f"{Path(file).with_suffix('').as_posix()}.learned.dl"
        file = out if (folder / out).is_file() else file
    case = next(cases(context.program(folder, file), folder, {"folders": [""]}))
    facts = {name: rows for name, rows in case.facts.items() if name != asked["goal"]}
    found = induce(folder / file, asked["goal"], facts, facts_dir=folder, **_bounds(context, asked))
    rules = {
        number: (one.text, f"In place of {one.was} " * bool(one.was) + one.coverage)
        for number, one in enumerate(found.rules)
        if one.change != "kept"
    }
    for number, text in enumerate(found.removed, len(found.rules)):
        rules[number] = text, "The labels fit better without this rule. Accept to remove it."
    score = found.held_out or found.training
    what = f"{counted(len(rules), 'change')} to the rules of {found.goal}"
    summary = _summary(what, found, f"{score.rows - score.errors:,} are right")
    return _Learned(summary, rules, out, lambda new: found.text(folder / out, only=new))


def _fuzzy(context: Context, folder: Path, file: str, asked: Row) -> _Learned:
    """A system is learned whole, so it goes into a file that is not there yet."""
    found = induce_fuzzy(folder / file, asked["goal"], **_bounds(context, asked))
    model, score = found.system.model, found.held_out or found.training
    stem = re.sub(r"\W+", "_", found.goal.lower())
    names = (f"{stem}{number if number > 1 else ''}.fml" for number in itertools.count(1))

    def text(numbers: list[int]) -> str:
        kept = {model.rules[number] for number in numbers}
        bases = [replace(b, rules=tuple(r for r in b.rules if r in kept)) for b in model.rule_bases]
        return write(replace(model, rule_bases=tuple(base for base in bases if base.rules)), [])

    if score.accuracy is None:
        told = (
            f"the root mean squared error is {score.error:.4g}, and the mean's {score.baseline:.4g}"
        )
    else:
        told = f"{score.accuracy:.1%} are right, and {score.baseline:.1%} by the commonest class"
    summary = _summary(f"{counted(len(found.rules), 'rule')} for {found.goal}", found, told)
    rules = {number: (rule.text, rule.coverage) for number, rule in enumerate(found.rules)}
    return _Learned(summary, rules, next(n for n in names if not (folder / n).exists()), text)


def _bounds(context: Context, asked: Row) -> Row:
    seconds = min(asked["seconds"], context.settings.max_task_seconds / 2)
    return {"max_seconds": seconds, "limits": context.settings.limits}


def _summary(what: str, found: Any, score: str) -> str:
    rows = counted((found.held_out or found.training).rows, "row")
    which = "held out from the search" if found.held_out else "that they were fitted to"
    notes = ["The search ran out of time."] * bool(found.stopped)
    notes += [f"Note: {warning.cause}." for warning in found.warnings]
    return " ".join([f"{what}. With all of them, of {rows} {which}, {score}.", *notes])


_METHODS = {"explanation": _by_explanation, "labels": _from_labels, "fuzzy": _fuzzy}
