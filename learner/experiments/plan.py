"""An experiment's TOML file. Paths in it are relative to it."""

import random
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, get_args, get_type_hints

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, Place, did_you_mean, error
from kosumi.base.files import read_text
from kosumi.base.knowledge import read_toml
from kosumi.learner.ebl import Example, Theory, read_examples
from kosumi.learner.ebl.settings import STEPS
from kosumi.learner.experiments.domain import LearningDomain

_KINDS = {str: "text", int: "a whole number", bool: "true or false"}


@dataclass(frozen=True)
class Plan:
    """`shipped` is what `domain` names. The fields that have a default are the file's keys."""

    file: Path
    shipped: LearningDomain | None
    domain: str = ""
    games: Sequence[str] = ()
    theory: str = ""
    goals: Sequence[str] = ()
    operational: Sequence[str] = ()
    examples: str = ""
    metarules: str = ""
    seeds: Sequence[int] = range(5)
    sizes: Sequence[int] = (1, 2, 5, 10, 20)
    held_out: int = 100
    ablations: Sequence[str] = ()
    drop_costly: bool = True
    max_rules: int = 500
    max_seconds: int = 60
    played: int = 10

    @property
    def strength(self) -> Callable[[Path, int, int], float] | None:
        """The domain's player reads the domain's own goals."""
        is_wanted = self.played and not self.theory and not self.goals
        return self.shipped.strength if self.shipped and is_wanted else None

    @cached_property
    def loaded(self) -> Theory:
        path, goals = self.file.parent / self.theory, tuple(self.goals)
        if self.shipped:
            path, goals = path if self.theory else self.shipped.theory, goals or self.shipped.goals
        return Theory(path, goals, operational=self.operational)

    def draw(self, seed: int) -> tuple[list[Example], list[Example]]:
        """The examples to learn from, and those held out, with their facts in memory."""
        most = max(self.sizes)
        if self.shipped and not self.examples:
            records = [self.file.parent / path for path in self.games]
            held_out = self.shipped.examples(self.held_out, seed, held_out=True, records=records)
            return self.shipped.examples(most, seed, records=records), held_out
        found = read_examples(self.file.parent / self.examples)
        if len(found) < most + self.held_out:
            cause = f"it takes {most} + {self.held_out} examples, and there are {len(found)}"
            raise error(Code.BAD_SETTING, self.file, cause, "lower 'sizes' or 'held_out'")
        chosen = random.Random(seed).sample(found, most + self.held_out)
        drawn = [self.loaded.in_memory(example) for example in chosen]
        return drawn[:most], drawn[most:]


@dataclass(frozen=True)
class InductionPlan:
    """Cross-validation of `induce` on a rule file or a table. Fields with a default are keys."""

    file: Path
    induce: str = ""
    goal: str = ""
    facts: str = "."
    ignore: Sequence[str] = ()
    kind: str = ""
    seeds: Sequence[int] = (0,)
    folds: int = 5
    percents: Sequence[int] = (25, 50, 100)
    max_rules: int = 20
    max_seconds: int = 60

    @property
    def is_logic(self) -> bool:
        return self.induce.lower().endswith(".dl")


def read_plan(path: Path, domains: Mapping[str, LearningDomain]) -> Plan | InductionPlan:
    text, written = read_text(path), read_toml(path)
    form = InductionPlan if "induce" in written else Plan

    def wrong(key: str, cause: str, hint: str = "") -> KosumiError:
        found = re.search(rf"(?m)^[ \t]*{re.escape(key)}[ \t]*=.*", text)
        line = text.count("\n", 0, found.start()) + 1 if found else 0
        place = Place(str(path), line, 0, found[0] if found else "")
        return error(Code.BAD_SETTING, place, cause, hint)

    types = {key: type_ for key, type_ in get_type_hints(form).items() if hasattr(form, key)}
    values: dict[str, Any] = {}
    for key, value in written.items():
        if key not in types:
            hint = did_you_mean(key, types) or f"the keys are {', '.join(types)}"
            raise wrong(key, f"unknown key '{key}'", hint)
        [kind] = get_args(types[key]) or [types[key]]
        is_list = kind is not types[key]
        if key == "seeds" and type(value) is int:
            value = list(range(value))
        items = value if is_list and isinstance(value, list) else [value]
        if any(type(item) is not kind for item in items):
            raise wrong(key, f"'{key}' takes {_KINDS[kind]}{', or a list of such' * is_list}")
        least = int(key != "played")
        if kind is int and (not items or (key != "seeds" and min(items) < least)):
            raise wrong(key, f"'{key}' must be at least {least}")
        values[key] = list(dict.fromkeys(items)) if is_list else value
    if form is InductionPlan:
        folded = InductionPlan(path, **values)
        for key, is_wrong, cause in (
            ("goal", not folded.goal, "the plan has no 'goal'"),
            ("folds", folded.folds < 2, "'folds' must be at least 2"),
            ("percents", max(folded.percents) > 100, "'percents' must be at most 100"),
            ("seeds", min(folded.seeds) < 0, "'seeds' must not be negative"),
            ("kind", folded.kind not in ("", "class", "number"), "'kind' is class or number"),
        ):
            if is_wrong:
                raise wrong(key, cause)
        return folded
    if values.get("ablations") == ["all"]:
        values["ablations"] = STEPS
    plan = Plan(path, domains.get(values.get("domain", "")), **values)
    for step in sorted(set(plan.ablations) - set(STEPS)):
        hint = did_you_mean(step, STEPS) or f'write "all", or some of {", ".join(STEPS)}'
        raise wrong("ablations", f"unknown step '{step}'", hint)
    if plan.domain and not plan.shipped:
        raise wrong("domain", f"unknown domain '{plan.domain}'", f"use {', '.join(domains)}")
    for key in () if plan.domain else ("theory", "goals", "examples"):
        if not values.get(key):
            hint = "give a 'domain', or else a 'theory', its 'goals' and 'examples'"
            raise wrong(key, f"the plan has no '{key}'", hint)
    if plan.games and (plan.examples or not (plan.shipped and plan.shipped.takes_records)):
        takers = " or ".join(name for name, one in domains.items() if one.takes_records)
        raise wrong("games", f"only the domain {takers} draws its examples from 'games'")
    if values.get("played") and not plan.strength:
        takers = " or ".join(name for name, one in domains.items() if one.strength)
        raise wrong("played", f"only the domain {takers}, with its own theory and goals, is played")
    return plan
