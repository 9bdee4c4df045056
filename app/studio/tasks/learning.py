"""Learning rules from examples. The learner stays in the worker until its rules are chosen."""

from pathlib import Path
from typing import Any

from kosumi.app.studio import rulesets
from kosumi.app.studio.database import Row
from kosumi.app.studio.refusal import BAD_INPUT, CONFLICT, Refusal, without_folders
from kosumi.app.studio.tasks.context import Context
from kosumi.app.studio.tasks.rules import cases, finite
from kosumi.learner.domains import DOMAINS
from kosumi.learner.ebl import Example, Learner, Settings, Theory
from kosumi.learner.ebl.report import learning_json

_GENERATED = ("cubes", "firm")
_learners: dict[tuple[int, Path], Learner] = {}


def learn(context: Context, user: int, folder: Path, file: str, asked: Row) -> Any:
    """With no `examples` of facts, each of the ruleset's folders of facts files is one."""
    if asked["generate"] and folder.name not in _GENERATED:
        raise Refusal(BAD_INPUT, f"examples can be made only for {' and '.join(_GENERATED)}")
    program = context.program(folder, file)
    with rulesets.within(folder):
        trials = [{"facts": facts} for facts in asked["examples"]] or [{}]
        found = [case for trial in trials for case in cases(program, folder, trial)]
        examples = [Example(c.name or str(i), c.facts, c.folder) for i, c in enumerate(found, 1)]
        if asked["generate"]:
            examples = DOMAINS[folder.name].examples(asked["generate"])
        theory = Theory(folder / file, asked["goal"], limits=context.settings.limits)
        learner = Learner(theory, Settings(alone=asked["alone"]))
        for done, example in enumerate(examples, 1):
            learner.learn(example)
            context.progress(done, len(examples) + 1)
        report = learning_json(learner, learner.finish(examples), folder)
    _learners[user, folder] = learner
    del report["file"]
    return without_folders(finite(report), folder)


def text(_: Context, user: int, folder: Path, file: str, numbers: list[int]) -> str:
    if not (learner := _learners.get((user, folder))):
        raise Refusal(CONFLICT, "the learned rules are no longer held: start the run again")
    for number in set(numbers) - {rule.number for rule in learner.rules}:
        raise Refusal(BAD_INPUT, f"no rule {number} was learned")
    with rulesets.within(folder):
        return learner.text(folder / file, numbers)
