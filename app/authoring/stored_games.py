"""A diff of two folders of Go rules, over the analyses that a game store keeps."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from kosumi.app.authoring.changes import Change, Edit
from kosumi.app.authoring.diff import TOLERANCE, Comparison
from kosumi.app.authoring.fingerprints import fingerprints
from kosumi.app.authoring.projects import main_file
from kosumi.kernel import Limits, Program, load
from kosumi.kernel.errors import Place, error
from kosumi.kernel.limits import DEFAULT_LIMITS
from kosumi.ontology.store.analyses import Analysis, analyses
from kosumi.ontology.store.columns import Rows
from kosumi.ontology.store.store import Store

# The judgements that a report shows, the broadest first.
JUDGEMENTS = (
    *("overall", "method", "ahead_since", "turning_point", "situation", "mistake", "reason"),
    *("member", "life", "importance", "evaluation", "final_outlook", "extreme", "summary"),
)


def diff_games(
    old: Path, new: Path, db: Path, limits: Limits = DEFAULT_LIMITS
) -> tuple[list[Edit], list[Change]]:
    programs = [load(main_file(path), limits=limits) for path in (old, new)]
    return compare_games(programs[0], programs[1], db)


def compare_games(
    old: Program,
    new: Program,
    db: Path,
    relations: Sequence[str] | None = None,
    tolerance: float = TOLERANCE,
    on_game: Callable[[], object] = lambda: None,
) -> tuple[list[Edit], list[Change]]:
    """No game is searched again. Kept rows serve where the rules that gave them are the same."""
    declared = [name for name in JUDGEMENTS if name in new._checked.relations]
    comparison = Comparison(old, new, relations or declared, tolerance)
    wanted = fingerprints(new._checked)
    changes, is_empty = [], True
    with Store(db, create=False) as store:
        for analysis in analyses(store):
            given, kept = partial(_given, analysis), partial(_kept, analysis, wanted)
            changes += comparison.of_kept(given, kept, analysis.name)
            is_empty = False
            on_game()
    if is_empty:
        hint = f"add some with: kosumi analyze GAME.sgf --db {db}"
        raise error(Place(str(db)), "the store has no analysed games", hint)
    order = {name: number for number, name in enumerate(relations or declared)}
    return comparison.edits, sorted(changes, key=lambda change: order.get(change.relation, 0))


def _given(analysis: Analysis, name: str) -> Rows | None:
    return analysis.facts(name) if name in analysis.given else None


def _kept(analysis: Analysis, wanted: Mapping[str, str], name: str) -> Rows | None:
    return analysis.rows(name) if analysis.fingerprints.get(name) == wanted[name] else None
