"""What a worker keeps from task to task: engines, and rules until their files change."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

from kosumi.app.analysis.ruleset import Ruleset
from kosumi.app.authoring.runs import narrowed
from kosumi.app.engines import Engine, EngineChoice, open_engine
from kosumi.app.play.players import Player, open_player
from kosumi.app.studio import rulesets
from kosumi.app.studio.worker import Context
from kosumi.engine.network.runtime import Network
from kosumi.engine.search import available_cores
from kosumi.kernel import Limits, Program, Result, load
from kosumi.kernel.logic.rules import atoms

T = TypeVar("T", Engine, Player)
_opened: dict[tuple[str, str], tuple[list[str], Any]] = {}


def engine(context: Context, name: str) -> Engine:
    return _kept_open(context, name, "engine", [], open_engine)


def player(context: Context, name: str, visits: int) -> Player:
    """With no visits, the engine's usual number."""
    conduct = context.settings.rules / rulesets.PLAY
    found = _kept_open(context, name, "player", [conduct], partial(open_player, rules=conduct))
    found.visits = visits or None
    return found


def _kept_open(
    context: Context, name: str, role: str, folders: list[Path], opener: Callable[[EngineChoice], T]
) -> T:
    root, options = context.settings.rules, context.settings.engine_options
    # One core is left for the server and the other workers.
    options = options | {"threads": options.get("threads") or max(available_cores() - 1, 1)}
    if name != "builtin":
        options = options | {"weights": None}
    if name == "mogo":
        options, folders = (
            options | {"mogo_rules": root / rulesets.MOGO},
            [*folders, root / rulesets.MOGO],
        )
    stamps = [rulesets.stamp(folder) for folder in folders]
    if (name, role) in _opened and _opened[name, role][0] != stamps:
        _opened.pop((name, role))[1].close()
    if (name, role) not in _opened:
        for (
            folder
        ) in folders:  # The opener reads several folders, so each is first held to its own.
            program(context, folder, "main.dl")
        with rulesets.within(root):
            _opened[name, role] = stamps, opener(EngineChoice(name, **options))
    found: T = _opened[name, role][1]
    return found


def network(context: Context) -> Network:
    return _network(context.settings.engine_options.get("weights"))


def go_rules(context: Context) -> Ruleset:
    folder = context.settings.rules / rulesets.GO
    return _go_rules(folder, rulesets.stamp(folder), context.settings.limits)


def go_conclusions(context: Context, facts: Mapping[str, Any], *wanted: str) -> Result:
    """Runs only the Go rules that these relations rest on."""
    narrow = narrowed_to(go_rules(context).program, wanted)
    return narrow.run({name: facts[name] for name in facts.keys() & narrow._checked.relations})


def coach(context: Context) -> Program:
    return program(context, context.settings.rules / rulesets.COACH, "main.dl")


def program(context: Context, folder: Path, file: str) -> Program:
    return _program(folder, file, rulesets.stamp(folder), context.settings.limits)


_network = lru_cache(1)(Network)


@lru_cache(1)
def _go_rules(folder: Path, _: str, limits: Limits) -> Ruleset:
    with rulesets.within(folder):
        return Ruleset(folder, limits)


@lru_cache(4)
def narrowed_to(whole: Program, wanted: tuple[str, ...]) -> Program:
    checked = whole._checked
    needed, count = {checked.relations[name] for name in wanted}, 0
    while count < (count := len(needed)):
        needed |= {checked.links[relation] for relation in needed & checked.links.keys()}
        rules = [rule for rule in checked.rules if rule.relation in needed]
        needed |= {atom.relation for rule in rules for atom in atoms(rule.body)}
    return narrowed(whole, lambda rule: rule.relation in needed)


@lru_cache(8)
def _program(folder: Path, file: str, _: str, limits: Limits) -> Program:
    with rulesets.within(folder):
        return load(folder / file, limits=limits)
