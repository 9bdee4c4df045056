"""What a worker keeps from task to task: engines, and rules until their files change."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

from kosumi.app.go.analysis.ruleset import Ruleset
from kosumi.app.go.engines import Engine, EngineChoice, open_engine
from kosumi.app.go.play.player import Player
from kosumi.app.go.play.players import open_player
from kosumi.app.studio import rulesets
from kosumi.app.studio.refusal import BAD_INPUT, Refusal
from kosumi.app.studio.worker import Context
from kosumi.base.workers import cores
from kosumi.engine.network.runtime import Network
from kosumi.kernel import Limits, Program, Result, load
from kosumi.kernel.inspect.contracts import Contract
from kosumi.kernel.inspect.narrowing import Wanted, narrowed_to

COACH = Contract(
    "coach",
    {
        "say": "number symbol symbol",
        "slot": "symbol symbol",
        "pick": "symbol",
        "right": "number symbol",
        "difficulty": "number float",
        "answer": "number number",
        "tolerance": "float",
        "verified": "number float",
        "doubted": "number",
        "amount": "symbol number",
    },
)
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
    options = options | {"threads": options.get("threads") or max(cores() - 1, 1)}
    if name != "builtin":
        options = options | {"weights": None}
    if name == "builtin":
        options["go_rules"] = root / rulesets.GO
    if name == "mogo":
        options["mogo_rules"] = root / rulesets.MOGO
        folders = [*folders, root / rulesets.MOGO]
    stamps = [rulesets.stamp(folder) for folder in folders]
    if (name, role) in _opened and _opened[name, role][0] != stamps:
        _opened.pop((name, role))[1].close()
    if (name, role) not in _opened:
        # The opener reads several folders, so each is first held to its own.
        for folder in folders:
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


def conclusions(whole: Program, facts: Mapping[str, Any], *wanted: Wanted) -> Result:
    """Runs only the rules that the wanted rows rest on."""
    narrow, used = narrowed_to(whole, wanted, frozenset(facts))
    return narrow.run({name: facts[name] for name in facts.keys() & used})


def coach(context: Context) -> Program:
    folder = context.settings.rules / rulesets.COACH
    return _coach(folder, rulesets.stamp(folder), context.settings.limits)


def amount(context: Context, what: str) -> int:
    """One of the numbers in the coach's `amounts.dl`."""
    rows = conclusions(coach(context), {}, ("amount",))["amount"]
    if (found := max((int(n) for name, n in rows if name == what), default=0)) < 1:
        raise Refusal(BAD_INPUT, f'the coach\'s rules need an amount("{what}", n), of 1 or more')
    return found


def program(context: Context, folder: Path, file: str) -> Program:
    return _program(folder, file, rulesets.stamp(folder), context.settings.limits)


_network = lru_cache(1)(Network)


@lru_cache(1)
def _go_rules(folder: Path, _: str, limits: Limits) -> Ruleset:
    with rulesets.within(folder):
        return Ruleset(folder, limits)


@lru_cache(1)
def _coach(folder: Path, _: str, limits: Limits) -> Program:
    with rulesets.within(folder):
        return COACH.load(folder, limits)


@lru_cache(8)
def _program(folder: Path, file: str, _: str, limits: Limits) -> Program:
    with rulesets.within(folder):
        return load(folder / file, limits=limits)
