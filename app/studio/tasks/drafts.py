"""Checking, comparing and testing an edit before it is saved, always confined to its folder."""

import hashlib
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from kosumi.app.go.analysis.ruleset import JUDGEMENTS, Ruleset
from kosumi.app.go.play.play_rules import PLAY_RULES
from kosumi.app.studio import rulesets
from kosumi.app.studio.assessment import MODEL_FILE, Model
from kosumi.app.studio.database import Row
from kosumi.app.studio.phrasebook import read_book
from kosumi.app.studio.tasks import kept
from kosumi.app.studio.tasks.trials import cases
from kosumi.app.studio.worker import Context, without_folders
from kosumi.app.tools.authoring.changes import Change, Edit, grouped
from kosumi.app.tools.authoring.diff import Comparison
from kosumi.app.tools.authoring.fuzzy_diff import FuzzyComparison
from kosumi.app.tools.authoring.outcomes import PASSED
from kosumi.app.tools.authoring.suite import Suite
from kosumi.app.tools.editing.diagnosis import diagnose
from kosumi.app.tools.editing.formatting import formatted
from kosumi.app.tools.editing.kinds import kind_of
from kosumi.base.errors import Diagnostic
from kosumi.base.files import unsaved
from kosumi.kernel import KosumiError, Limits, Program, Result, load, load_fml
from kosumi.kernel.inspect.programs import checked_of

_CHANGES_SHOWN, _PLACES_SEARCHED, _TEST_DEPTH = 30, 3, 3
_last_preview: dict[bytes, Row] = {}


def check(context: Context, folder: Path, file: str, text: str) -> list[Row]:
    with rulesets.within(folder):
        found = _diagnostics(folder, file, text, context.settings.limits)
    return list(without_folders([one.to_json() for one in found], folder))


def lay_out(_: Context, folder: Path, file: str, text: str) -> str:
    with rulesets.within(folder):
        return formatted(text, folder / file)


def _diagnostics(folder: Path, file: str, text: str, limits: Limits) -> list[Diagnostic]:
    path = folder / file
    if kind_of(path):
        return diagnose(path, {path: text}, limits)
    try:
        with unsaved({path: text}):
            if folder.name == rulesets.COACH and path.suffix == ".toml":
                Model.read(folder) if file == MODEL_FILE else read_book(path)
            elif path.suffix == ".toml":
                rulesets.read_toml(path)
    except KosumiError as problem:
        return problem.diagnostics
    return []


def preview(context: Context, folder: Path, file: str, text: str | None, trial: Row) -> Row:
    """What saving this text would do, found on a copy. With no text, the file would go."""
    asked = (folder, rulesets.stamp(folder), file, text, trial)
    if (key := hashlib.sha256(ascii(asked).encode()).digest()) not in _last_preview:
        with _edited_copy(folder, file, text) as draft:
            report = _report(context, folder, draft, file, text, trial)
        _last_preview.clear()
        _last_preview[key] = without_folders(report, draft, folder)
    return _last_preview[key]


def test(context: Context, folder: Path, file: str, text: str | None) -> Row | None:
    """How the ruleset's tests would do after the save, if it has any."""
    with _edited_copy(folder, file, text) as draft, rulesets.within(draft):
        if not any(".test." in name for name in rulesets.files(draft)):
            return None
        outcomes = list(Suite([draft], context.settings.limits, _TEST_DEPTH).run())
    failed = [outcome.to_json() for outcome in outcomes if outcome.status != PASSED]
    return {"passed": len(outcomes) - len(failed), "failed": without_folders(failed, draft)}


@contextmanager
def _edited_copy(folder: Path, file: str, text: str | None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, folder.name).resolve()
        rulesets.copy_folder(folder, draft)
        if text is None:
            (draft / file).unlink(missing_ok=True)
        else:
            (draft / file).parent.mkdir(parents=True, exist_ok=True)
            (draft / file).write_bytes(rulesets.as_utf8(text))
        yield draft


def _report(
    context: Context, folder: Path, draft: Path, file: str, text: str | None, trial: Row
) -> Row:
    limits = context.settings.limits
    with rulesets.within(draft):
        found = [] if text is None else _diagnostics(draft, file, text, limits)
        new, problems = _whole(draft, limits)
    with rulesets.within(folder):
        old, known = _saved(folder, rulesets.stamp(folder), limits)
    found = sorted({*found, *problems})
    # What was already wrong in other files does not keep this one from being saved.
    excused = {
        (Path(d.place.file).name, d.cause) for d in known if Path(d.place.file) != folder / file
    }
    errors = [
        d
        for d in found
        if d.severity == "error" and (Path(d.place.file).name, d.cause) not in excused
    ]
    report: Row = {"diff": [], "tried_on": []}
    if not errors:
        try:
            report = _compared(folder, draft, file, (old, new), trial, limits)
        except KosumiError as problem:
            found = errors = [*problem.diagnostics, *found]
    return report | {"can_save": not errors, "diagnostics": [one.to_json() for one in found]}


@lru_cache(2)
def _saved(folder: Path, _: str, limits: Limits) -> tuple[Program | None, list[Diagnostic]]:
    return _whole(folder, limits)


def _whole(folder: Path, limits: Limits) -> tuple[Program | None, list[Diagnostic]]:
    """The ruleset's program, loaded as the studio itself would use it."""
    entry = rulesets.entry_of(folder) or ""
    try:
        if folder.name == rulesets.GO:
            return Ruleset(folder, limits).program, []
        if folder.name == rulesets.PLAY:
            return PLAY_RULES.load(folder, limits), []
        if folder.name == rulesets.COACH:
            return kept.COACH.load(folder, limits), []
        is_program = entry.endswith((".dl", *rulesets.ONTOLOGIES))
        return load(folder / entry, limits=limits) if is_program else None, []
    except KosumiError as problem:
        return None, problem.diagnostics


def _compared(
    folder: Path,
    draft: Path,
    file: str,
    programs: tuple[Program | None, Program | None],
    trial: Row,
    limits: Limits,
) -> Row:
    edits: list[Edit] = []
    changes: list[Change] = []
    tried_on, (old, new) = [], programs
    if old and new:
        shown = (
            [n for n in JUDGEMENTS if n in checked_of(new).relations]
            if trial.get("games")
            else None
        )
        comparison = Comparison(old, new, shown)
        for (name, *before), (_, *after) in zip(
            _confined(old, folder, trial), _confined(new, draft, trial), strict=False
        ):
            results = _run(old, folder, *before), _run(new, draft, *after)
            changes += comparison.of_results(*results, name)
            has_facts = any(map(len, before[0].values())) or any(folder.rglob("*.facts"))
            tried_on += [name or "the facts"] * has_facts
        edits = list(comparison.edits)
    if file.endswith(rulesets.FUZZY) and not changes and (draft / file).exists():
        try:
            systems = [load_fml(place / file, limits=limits) for place in (folder, draft)]
            fuzzy = FuzzyComparison(systems[0], systems[1], 1e-9)
            edits, changes = fuzzy.edits, fuzzy.search(_PLACES_SEARCHED)
            tried_on.append("the inputs where it differs most")
        except KosumiError:  # The saved file is new, broken or quite another system.
            pass
    return {"diff": [*_groups(edits, changes)], "tried_on": tried_on}


def _groups(edits: list[Edit], changes: list[Change]) -> Iterator[Row]:
    for group in grouped(edits, changes):
        counts: Counter[str] = Counter()
        listed = []
        for change in group.changes:
            counts[change.relation] += 1
            if counts[change.relation] <= _CHANGES_SHOWN:
                listed.append(change.to_json() | {"text": str(change)})
        yield {
            "causes": [edit.to_json() for edit in group.causes],
            "counts": counts,
            "changes": listed,
        }


def _confined(program: Program, folder: Path, trial: Row) -> list[Any]:
    with rulesets.within(folder):
        return list(cases(program, folder, trial))


def _run(program: Program, folder: Path, facts: Row, facts_dir: Path | None) -> Result:
    """Facts for a relation that an edit has removed or has yet to add are left out."""
    with rulesets.within(folder):
        own = {name: rows for name, rows in facts.items() if name in checked_of(program).relations}
        return program.run(own, facts_dir=facts_dir)
