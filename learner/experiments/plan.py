"""An experiment's TOML file. Paths in it are relative to it."""

import random
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, Place, did_you_mean, error
from kosumi.base.files import read_text
from kosumi.base.knowledge import read_toml
from kosumi.learner.ebl import Example, Theory, read_examples
from kosumi.learner.ebl.settings import STEPS
from kosumi.learner.experiments.domain import Domain

# Each key's type, or that of its items if it is a list, and its default.
_KEYS: dict[str, tuple[type, Any]] = {
    "domain": (str, ""),
    "games": (str, []),
    "theory": (str, ""),
    "goals": (str, []),
    "operational": (str, []),
    "examples": (str, ""),
    "metarules": (str, ""),
    "seeds": (int, [0, 1, 2, 3, 4]),
    "sizes": (int, [1, 2, 5, 10, 20]),
    "held_out": (int, 100),
    "ablations": (str, []),
    "drop_costly": (bool, True),
    "max_rules": (int, 500),
    "max_seconds": (int, 60),
}
_KINDS = {str: "text", int: "a whole number", bool: "true or false"}


@dataclass(frozen=True)
class Plan:
    file: Path
    domain: Domain | None
    games: list[str]
    theory: str
    goals: list[str]
    operational: list[str]
    examples: str
    metarules: str
    seeds: list[int]
    sizes: list[int]
    held_out: int
    ablations: list[str]
    drop_costly: bool
    max_rules: int
    max_seconds: int

    @cached_property
    def loaded(self) -> Theory:
        path, goals = self.file.parent / self.theory, tuple(self.goals)
        if self.domain:
            path, goals = path if self.theory else self.domain.theory, goals or self.domain.goals
        return Theory(path, goals, operational=self.operational)

    def draw(self, seed: int) -> tuple[list[Example], list[Example]]:
        """The examples to learn from, and those held out, with their facts in memory."""
        most = max(self.sizes)
        if self.domain and not self.examples:
            records = [self.file.parent / path for path in self.games]
            held_out = self.domain.examples(self.held_out, seed, held_out=True, records=records)
            return self.domain.examples(most, seed, records=records), held_out
        found = read_examples(self.file.parent / self.examples)
        if len(found) < most + self.held_out:
            cause = f"it takes {most} + {self.held_out} examples, and there are {len(found)}"
            raise error(Code.BAD_SETTING, str(self.file), cause, "lower 'sizes' or 'held_out'")
        drawn = [
            *map(self.loaded.in_memory, random.Random(seed).sample(found, most + self.held_out))
        ]
        return drawn[:most], drawn[most:]


def read_plan(path: Path, domains: Mapping[str, Domain]) -> Plan:
    text = read_text(path)

    def wrong(key: str, cause: str, hint: str = "") -> KosumiError:
        found = re.search(rf"(?m)^[ \t]*{re.escape(key)}[ \t]*=.*", text)
        line = text.count("\n", 0, found.start()) + 1 if found else 0
        return error(
            Code.BAD_SETTING, Place(str(path), line, 0, found[0] if found else ""), cause, hint
        )

    values = {key: default for key, (_, default) in _KEYS.items()}
    for key, value in read_toml(path).items():
        if key not in _KEYS:
            hint = did_you_mean(key, _KEYS) or f"the keys are {', '.join(_KEYS)}"
            raise wrong(key, f"unknown key '{key}'", hint)
        kind, default = _KEYS[key]
        is_list = isinstance(default, list)
        if key == "seeds" and type(value) is int:
            value = list(range(value))
        items = value if is_list and isinstance(value, list) else [value]
        if any(type(item) is not kind for item in items):
            raise wrong(key, f"'{key}' takes {_KINDS[kind]}{', or a list of such' * is_list}")
        if kind is int and (not items or (key != "seeds" and min(items) < 1)):
            raise wrong(key, f"'{key}' must be at least 1")
        values[key] = list(dict.fromkeys(items)) if is_list else value
    values["sizes"] = sorted(values["sizes"])
    if values["ablations"] == ["all"]:
        values["ablations"] = list(STEPS)
    for step in sorted(set(values["ablations"]) - set(STEPS)):
        hint = did_you_mean(step, STEPS) or f'write "all", or some of {", ".join(STEPS)}'
        raise wrong("ablations", f"unknown step '{step}'", hint)
    if values["domain"] and values["domain"] not in domains:
        raise wrong("domain", f"unknown domain '{values['domain']}'", f"use {', '.join(domains)}")
    for key in () if values["domain"] else ("theory", "goals", "examples"):
        if not values[key]:
            hint = "give a 'domain', or else a 'theory', its 'goals' and 'examples'"
            raise wrong(key, f"the plan has no '{key}'", hint)
    domain = values["domain"] = domains.get(values["domain"])
    if values["games"] and (values["examples"] or not (domain and domain.takes_records)):
        takers = " or ".join(name for name, one in domains.items() if one.takes_records)
        raise wrong("games", f"only the domain {takers} draws its examples from 'games'")
    return Plan(path, **values)
