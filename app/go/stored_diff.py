"""A diff of two versions of the Go rules, over the analyses that a game store keeps."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from kosumi.app.go.analysis.analyst import Analyst
from kosumi.app.go.analysis.findings import unpacked
from kosumi.app.go.analysis.ruleset import JUDGEMENTS as JUDGEMENTS
from kosumi.app.go.analysis.ruleset import shipped
from kosumi.app.go.engines import EngineChoice, open_engine
from kosumi.app.tools.authoring.changes import Change, Edit
from kosumi.app.tools.authoring.diff import Comparison
from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.kernel import Program
from kosumi.kernel.inspect.programs import checked_of, file_of
from kosumi.ontology.games.store.analyses import Analysis, analyses
from kosumi.ontology.games.store.store import Store


class _Completed:
    """An analysis by an earlier release, with the facts that it lacks worked out for this diff."""

    def __init__(self, analysis: Analysis) -> None:
        game = replace(analysis.store.copy(analysis.copy), komi=analysis.komi)
        with open_engine(EngineChoice()) as engine:
            self.given = (
                Analyst(engine, shipped().budget).examine(unpacked(game, analysis.findings)).facts
            )
        self.name, self.facts = analysis.name, self.given.__getitem__
        self.fingerprints: dict[str, str] = {}
        self.rows = analysis.rows


def compare_games(
    db: Path,
    relations: Sequence[str],
    tolerance: float,
    warn: Callable[[Code, object, str], object],
    old: Program,
    new: Program,
) -> tuple[list[Edit], list[Change]]:
    names = relations or [name for name in JUDGEMENTS if name in checked_of(new).relations]
    if not names:
        hint = "stored games go with Go rules; name any other relation with -r"
        raise error(
            Code.INCOMPLETE_RULESET, file_of(new), "these rules make no judgement of a game", hint
        )
    comparison = Comparison(old, new, names, tolerance)
    with Store(db, create=False) as store:
        if not (games := list(analyses(store))):
            hint = f"add some with: kosumi analyze GAME.sgf --db {db}"
            raise error(Code.TOO_LITTLE_DATA, str(db), "the store has no analysed games", hint)
        if stale := sum(map(comparison.is_stale, games)):
            cause = f"{stale} of {len(games)} games were judged by other rules, so this is slower"
            warn(
                Code.STALE_VERDICT,
                db,
                f"{cause}; `kosumi analyze --db FILE --rules OLD` judges them again",
            )
        whole = (game if "spent" in game.given else _Completed(game) for game in games)
        changes = [change for game in whole for change in comparison.of_stored(game)]
    order = {name: number for number, name in enumerate(names)}
    return comparison.edits, sorted(changes, key=lambda change: order.get(change.relation, 0))
