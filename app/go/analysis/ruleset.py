"""A folder of Go rules, checked against all that Kosumi reads from it."""

from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.knowledge import read_toml
from kosumi.base.limits import DEFAULT_LIMITS
from kosumi.kernel import Limits, Result
from kosumi.kernel.inspect.contracts import Contract
from kosumi.kernel.inspect.narrowing import narrowed_to
from kosumi.kernel.inspect.programs import checked_of

# The judgements that a report shows, the broadest first, with their columns' types.
JUDGEMENTS = {
    "overall": "symbol symbol",
    "method": "symbol symbol",
    "ahead_since": "symbol number",
    "turning_point": "number",
    "situation": "symbol number symbol",
    "mistake": "number float symbol",
    "repeat": "number number",
    "unjudged": "number number symbol",
    "reason": "number number number",
    "victim": "number number symbol float float",
    "fate": "number number symbol number",
    "dead": "number number",
    "member": "number number number",
    "life": "number number float",
    "importance": "number number number",
    "evaluation": "number float",
    "final_outlook": "float float",
    "extreme": "symbol symbol symbol number number float",
    "summary": "symbol float float",
}
GO = Contract(
    "go",
    {
        **JUDGEMENTS,
        "budget": "symbol float",
        # The curves and the board.
        "move": "number symbol",
        "played": "number symbol",
        "win_rate": "number float",
        "score_lead": "number float",
        "simulations": "number number",
        "stone": "number number number",
        "group": "number number symbol number",
        "history": "number number number float",
        "verified": "number float",
        "doubted": "number",
        "overturned": "symbol",
        "expected": "number number symbol",
        "lost_point": "number number",
        "named_stone": "number number",
        # What `life`, the rule player and `solve` read besides.
        "attribute": "number number symbol number",
        "surrounded": "number number symbol",
        "score": "number symbol float",
        "gain": "number number symbol float",
        "preference": "number number symbol float",
        "at_stake": "number number float",
    },
)


class Budget(NamedTuple):
    """The work that goes into the rules' facts. `budget.dl` says what each amount is for."""

    playouts: int
    symmetries: int
    sequels: int
    sequel_moves: int
    temperature: float
    suspects: int
    least_loss: float
    playouts_a_visit: int
    fewest_playouts: int


class Ruleset:
    def __init__(self, folder: Path | None = None, limits: Limits = DEFAULT_LIMITS) -> None:
        self.folder = folder or GO.shipped
        self.main = self.folder / "main.dl"
        self.program = GO.load(folder, limits)
        self.words = _read_words(self.folder / "commentary.toml")

    def run(self, facts: Mapping[str, Iterable[Any]]) -> Result:
        """Facts that the rules do not declare are of no use to them, and are left out."""
        declared = checked_of(self.program).relations
        return self.program.run({name: facts[name] for name in facts if name in declared})

    @cached_property
    def budget(self) -> Budget:
        rows = narrowed_to(self.program, (("budget",),))[0].run({})["budget"]
        amounts = []
        for name, kind in Budget.__annotations__.items():
            given = [float(amount) for what, amount in rows if what == name]
            least, most = 1 if kind is int else 0.01, 8 if name == "symmetries" else 100_000
            if len(given) != 1 or not least <= given[0] <= most:
                cause = f'there must be one budget("{name}", n), with n from {least} to {most}'
                place = checked_of(self.program).relations["budget"].place
                raise error(Code.BAD_SETTING, place, cause)
            amounts.append(kind(given[0]))
        return Budget(*amounts)


@cache
def shipped() -> Ruleset:
    return Ruleset()


def _read_words(path: Path) -> dict[str, str]:
    """The commentary's templates: "player", and the closing line for "B", "W" and "U"."""
    table = read_toml(path)
    overall = table.get("overall")
    words = {"player": table.get("player"), **(overall if isinstance(overall, dict) else {})}
    if not all(isinstance(words.get(key), str) for key in ("player", "B", "W", "U")):
        raise error(
            Code.BAD_SETTING, path, "it needs a text for player, and for B, W and U in [overall]"
        )
    return {key: str(text) for key, text in words.items()}
