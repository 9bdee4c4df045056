"""A folder of Go rules, checked against what the report reads from it."""

import tomllib
from collections.abc import Iterable, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place, error
from kosumi.base.files import read_text
from kosumi.base.limits import DEFAULT_LIMITS
from kosumi.kernel import Limits, Result, load
from kosumi.kernel.inspect.programs import checked_of

# Copies of the rules that users keep must go on working, so later releases may read more
# relations only where a ruleset has them.
_CONCLUSIONS = {
    "move": "number symbol",
    "played": "number symbol",
    "win_rate": "number float",
    "score_lead": "number float",
    "situation": "symbol number symbol",
    "overall": "symbol symbol",
    "final_outlook": "float float",
    "method": "symbol symbol",
    "ahead_since": "symbol number",
    "turning_point": "number",
    "simulations": "number number",
    "mistake": "number float symbol",
    "reason": "number number number",
    "member": "number number number",
    "life": "number number float",
    "importance": "number number number",
    "evaluation": "number float",
    "extreme": "symbol symbol symbol number number float",
    "summary": "symbol float float",
}


def shipped_rules() -> Path:
    return Path(str(resources.files("kosumi.rulesets") / "go"))


class Ruleset:
    def __init__(self, folder: Path | None = None, limits: Limits = DEFAULT_LIMITS) -> None:
        self.folder = folder or shipped_rules()
        self.main = self.folder / "main.dl"
        if not self.main.is_file():
            hint = f"start from a copy of {shipped_rules()}"
            raise error(
                Code.INCOMPLETE_RULESET,
                str(self.folder),
                "not a folder of rules: it has no main.dl",
                hint,
            )
        self.program = load(self.main, limits=limits)
        self._relations = checked_of(self.program).relations
        self._check_conclusions()
        self.words = _read_words(self.folder / "commentary.toml", limits)

    def run(self, facts: Mapping[str, Iterable[Any]]) -> Result:
        """Facts that the rules do not declare are of no use to them, and are left out."""
        return self.program.run({name: facts[name] for name in facts if name in self._relations})

    def _check_conclusions(self) -> None:
        problems = []
        for name, types in _CONCLUSIONS.items():
            relation = self._relations.get(name)
            if relation is None or relation.types != tuple(types.split()):
                place = relation.place if relation else Place(str(self.main))
                cause = f"the report needs a relation {name}({', '.join(types.split())})"
                problems.append(Diagnostic(Code.INCOMPLETE_RULESET, place, cause))
        if problems:
            raise KosumiError(*problems)


def _read_words(path: Path, limits: Limits) -> dict[str, str]:
    """The commentary's templates: "player", and the closing line for "B", "W" and "U"."""
    try:
        table = tomllib.loads(read_text(path, limits))
    except tomllib.TOMLDecodeError as problem:
        raise error(Code.MALFORMED_FILE, path, str(problem)) from None
    overall = table.get("overall")
    words = {"player": table.get("player"), **(overall if isinstance(overall, dict) else {})}
    if not all(isinstance(words.get(key), str) for key in ("player", "B", "W", "U")):
        raise error(
            Code.BAD_SETTING, path, "it needs a text for player, and for B, W and U in [overall]"
        )
    return {key: str(text) for key, text in words.items()}
