"""Checking, comparing and testing an edit before it is saved, always confined to its folder."""

import hashlib
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from kosumi.app.go.analysis.ruleset import JUDGEMENTS, Ruleset
from kosumi.app.go.play.play_rules import PLAY_RULES
from kosumi.app.studio import rulesets
from kosumi.app.studio.assessment import MODEL_FILE, Model
from kosumi.app.studio.database import Row
from kosumi.app.studio.merging import marked_lines
from kosumi.app.studio.phrasebook import read_book
from kosumi.app.studio.refusal import without_folders
from kosumi.app.studio.tasks.context import COACH, Context
from kosumi.app.studio.tasks.rules import Case, cases, fact_folders
from kosumi.app.tools.authoring.changes import Change, Edit, grouped
from kosumi.app.tools.authoring.diff import Comparison
from kosumi.app.tools.authoring.fuzzy_diff import FuzzyComparison
from kosumi.app.tools.authoring.outcomes import PASSED
from kosumi.app.tools.authoring.suite import Suite
from kosumi.app.tools.editing.diagnosis import diagnose
from kosumi.app.tools.editing.formatting import formatted
from kosumi.app.tools.editing.kinds import kind_of
from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, Place
from kosumi.base.files import unsaved
from kosumi.kernel import KosumiError, Limits, Program, Result, load, load_fml
from kosumi.kernel.inspect.programs import checked_of

_CHANGES_SHOWN, _MOST_FOLDERS, _PLACES_SEARCHED, _TEST_DEPTH = 30, 20, 3, 3
_last_preview: dict[bytes, Row] = {}


def check(context: Context, folder: Path, file: str, text: str) -> Any:
    with rulesets.within(folder):
        found = _diagnostics(folder, file, text, context.settings.limits)
    return without_folders([one.to_json() for one in found], folder)


def lay_out(_: Context, folder: Path, file: str, text: str) -> str:
    with rulesets.within(folder):
        return formatted(text, folder / file)


def _diagnostics(folder: Path, file: str, text: str, limits: Limits) -> list[Diagnostic]:
    path = folder / file
    if marked := marked_lines(text, path.suffix == ".md"):
        cause, hint = "this line marks two edits that clash", "keep what is wanted, and delete it"
        return [Diagnostic(Code.SYNTAX_ERROR, Place(str(path), n, 1), cause, hint) for n in marked]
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
    old, known = context.loaded(_whole, folder)
    found = sorted({*found, *problems})
    # What was already wrong in other files does not keep this one from being saved.
    excused = {_gist(one) for one in known if Path(one.place.file) != folder / file}
    errors = [one for one in found if one.severity == "error" and _gist(one) not in excused]
    report: Row = {"diff": [], "tried_on": []}
    if not errors:
        try:
            programs = {folder: old, draft: new} if old and new else {}
            report = _compared(folder, draft, file, programs, trial, limits)
        except KosumiError as problem:
            found = errors = [*problem.diagnostics, *found]
    return report | {"can_save": not errors, "diagnostics": [one.to_json() for one in found]}


def _gist(found: Diagnostic) -> tuple[str, str]:
    return Path(found.place.file).name, found.cause


def _whole(folder: Path, limits: Limits) -> tuple[Program | None, list[Diagnostic]]:
    """The ruleset's program, loaded as the studio itself would use it."""
    entry = rulesets.entry_of(folder) or ""
    try:
        if folder.name == rulesets.GO:
            return Ruleset(folder, limits).program, []
        if folder.name == rulesets.PLAY:
            return PLAY_RULES.load(folder, limits), []
        if folder.name == rulesets.COACH:
            return COACH.load(folder, limits), []
        is_program = entry.endswith((".dl", *rulesets.ONTOLOGIES))
        return load(folder / entry, limits=limits) if is_program else None, []
    except KosumiError as problem:
        return None, problem.diagnostics


def _compared(
    folder: Path, draft: Path, file: str, programs: dict[Path, Program], trial: Row, limits: Limits
) -> Row:
    """`programs` has the program of each of the two folders, or neither."""
    edits: list[Edit] = []
    changes: list[Change] = []
    tried_on = []
    if programs:
        old, new = programs.values()
        shown = [n for n in JUDGEMENTS if trial["games"] and n in checked_of(new).relations]
        comparison = Comparison(old, new, shown, same_facts=False)
        edits, folders = comparison.edits, _folders_to_try(programs, file)
        trial = trial | {"folders": folders}
        for before, after in zip(cases(old, folder, trial), cases(new, draft, trial), strict=True):
            result = _run(new, draft, after)
            with suppress(KosumiError):  # Saved facts that are faulty must not bar their mending.
                changes += comparison.of_results(_run(old, folder, before), result, after.name)
                if (after.folder and folders) or any(map(len, after.facts.values())):
                    tried_on.append(after.name or "the facts")
    if file.endswith(rulesets.FUZZY) and not changes and (draft / file).exists():
        with suppress(KosumiError):  # The saved file is new, broken or quite another system.
            systems = [load_fml(place / file, limits=limits) for place in (folder, draft)]
            fuzzy = FuzzyComparison(systems[0], systems[1], 1e-9)
            edits, changes = fuzzy.edits, fuzzy.search(_PLACES_SEARCHED)
            tried_on.append("the inputs where it differs most")
    return {"diff": [*_groups(edits, changes)], "tried_on": tried_on}


def _groups(edits: list[Edit], changes: list[Change]) -> Iterator[Row]:
    for group in grouped(edits, changes):
        counts: Counter[str] = Counter()
        listed = []
        for change in group.changes:
            counts[change.relation] += 1
            if counts[change.relation] <= _CHANGES_SHOWN:
                listed.append(change.to_json() | {"text": str(change)})
        causes = [edit.to_json() for edit in group.causes]
        yield {"causes": causes, "counts": counts, "changes": listed}


def _folders_to_try(programs: dict[Path, Program], file: str) -> list[str]:
    """Those that the edited file lies in come first."""
    names = {name for folder, program in programs.items() for name in fact_folders(program, folder)}
    return sorted(names, key=lambda n: (not Path(file).is_relative_to(n), n))[:_MOST_FOLDERS]


def _run(program: Program, folder: Path, case: Case) -> Result:
    """Facts for a relation that an edit has removed or has yet to add are left out."""
    own = {name: rows for name, rows in case.facts.items() if name in checked_of(program).relations}
    return case._replace(facts=own).run(program, folder)
