"""Editing rulesets, which only an editor may do."""

import re
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import AfterValidator, Field

from kosumi.app.studio import rulesets
from kosumi.app.studio.database import Row
from kosumi.app.studio.refusal import BAD_INPUT, CONFLICT, Refusal
from kosumi.app.studio.routes import rule_answers as answers
from kosumi.app.studio.routes.common import ONLY_EDITORS, Body, Here, Id
from kosumi.app.studio.routes.game_answers import Diagnostic
from kosumi.app.studio.routes.rulesets import AtDesk, Data, Desk, Facts, File

router = APIRouter(prefix="/api/rulesets", tags=["Workbench"], dependencies=[ONLY_EDITORS])

Text = Annotated[str, AfterValidator(lambda text: re.sub(r"\r\n?", "\n", text.encode().decode()))]
WithTests = Annotated[bool, Query(description="False leaves the ruleset's tests out, for speed.")]


class NewRuleset(Body):
    name: Annotated[str, Field(pattern=rulesets.NAME)]
    copy_of: Annotated[str | None, Field(description="Default: an empty main.dl.")] = None


class Draft(Body):
    file: str
    text: Text


class Editing(Draft):
    base: Text | None = Field(None, description="If given, saves since this text are merged in.")


class Trial(Editing, Data):
    pass


class Save(Data):
    text: Text
    base: Annotated[Text, Field(description="The text that you began from; empty for a new file.")]


class Drag(Body):
    variable: str
    term: str
    parameters: list[float]


class Sets(Draft, Data):
    move: Drag | None = None
    inputs: dict[str, float] = Field(default={})
    axes: tuple[str, ...] = ()
    output: str = ""


class NewEntity(Body):
    kind: Literal["class", "object property", "data property"]
    name: Annotated[str, Field(max_length=100, pattern=r"^\p{L}[\p{L}\p{Nd}_]*$")]
    parent: str = ""
    domain: str = ""
    range: Annotated[str, Field(description="A class; for a data property, an XSD type.")] = ""
    traits: tuple[Literal["transitive", "symmetric", "functional"], ...] = ()
    comment: str = ""


class Ontology(Draft):
    add: NewEntity | None = None


class Lesson(Body):
    goal: Annotated[str, Field(description="The relation to learn rules for.")]
    file: File = None
    examples: Annotated[
        tuple[Facts, ...], Field(description="Default: each of the ruleset's folders of facts.")
    ] = ()
    generate: Annotated[
        int, Field(ge=0, le=10_000, description="For cubes and firm: make so many examples.")
    ] = 0
    alone: Annotated[bool, Field(description="Do not fall back on the theory.")] = False


class Accepted(Body):
    rules: list[int]
    file: Annotated[str, Field(pattern=r"\.dl$")] = "learned.dl"


def _edit(desk: Desk, draft: Draft, suffixes: tuple[str, ...]) -> tuple[str, str]:
    """The draft's file and text."""
    if rulesets.file_in(desk.folder, draft.file).suffix.lower() not in suffixes:
        raise Refusal(BAD_INPUT, f"this takes a file that ends in {' '.join(suffixes)}")
    return draft.file, draft.text


async def _as_saved(desk: Desk, draft: Editing) -> tuple[str, str]:
    """The draft's file, and the text that a save would give it."""
    file, text = _edit(desk, draft, rulesets.SUFFIXES)
    if draft.base is not None:
        _, text = await desk.studio.workbench.merged(desk.folder, file, text, draft.base)
    return file, text


async def _tests(desk: Desk, file: str, text: str | None) -> Any:
    """In a worker of their own, since they can take many seconds."""
    worker = desk.studio.workers.tests
    return await worker.call("drafts.test", desk.folder, file, text, key=desk.user.id)


async def _with_tests(desk: Desk, file: str, saved: Row, is_wanted: bool) -> Row:
    """The file is written, so tests that are stopped must not make the save look refused."""
    try:
        return saved | {"tests": await _tests(desk, file, saved["text"]) if is_wanted else None}
    except Refusal:
        return saved | {"tests": None}


@router.post("", response_model=answers.RulesetName, status_code=201)
async def start_a_ruleset(studio: Here, body: NewRuleset) -> Any:
    root = studio.settings.rules
    if body.name.casefold() in (path.name.casefold() for path in root.iterdir()):
        raise Refusal(CONFLICT, f"there is already a ruleset '{body.name}'")
    if body.copy_of:
        rulesets.copy_folder(rulesets.folder_of(root, body.copy_of), root / body.name)
    else:
        (root / body.name).mkdir()
        (root / body.name / "main.dl").touch()
    return {"name": body.name}


@router.post("/{ruleset}/check", response_model=list[Diagnostic])
async def check_a_draft(desk: AtDesk, body: Draft) -> Any:
    return await desk.ask("drafts.check", *_edit(desk, body, rulesets.SUFFIXES))


@router.post("/{ruleset}/format", response_model=answers.Text)
async def lay_a_draft_out(desk: AtDesk, body: Draft) -> Any:
    return {"text": await desk.ask("drafts.lay_out", *_edit(desk, body, (".dl", ".fml", ".xml")))}


@router.post("/{ruleset}/preview", response_model=answers.Preview)
async def preview_a_save(desk: AtDesk, body: Trial, tests: WithTests = True) -> Any:
    """The draft's `diagnostics`, the `diff` of what is concluded, and the ruleset's `tests`."""
    edit = await _as_saved(desk, body)
    report = await desk.ask("drafts.preview", *edit, desk.trial(body))
    return report | {"tests": await _tests(desk, *edit) if tests and report["can_save"] else None}


@router.post("/{ruleset}/tests", response_model=answers.Tested)
async def test_a_draft(desk: AtDesk, body: Editing) -> Any:
    """The ruleset's `tests` as they would do after the save, or null if it has none."""
    desk.studio.workers.tests.stop(desk.user.id)  # Those of the user's earlier draft.
    return {"tests": await _tests(desk, *await _as_saved(desk, body))}


@router.put("/{ruleset}/files/{file:path}", response_model=answers.Saved)
async def save_a_file(desk: AtDesk, file: str, body: Save, tests: WithTests = True) -> Any:
    """Answers as a preview does. Others' edits since `base` are merged in. Where they clash,
    nothing is saved, and the refusal has the `merged` text with both, and the `saved` one.
    """
    edit = desk.folder, file, body.text, body.base
    saved = await desk.studio.workbench.save(desk.user, *edit, desk.trial(body))
    return await _with_tests(desk, file, saved, tests)


@router.get("/{ruleset}/revisions", response_model=list[answers.Revision])
async def list_saves(desk: AtDesk) -> Any:
    return desk.studio.workbench.revisions(desk.folder)


@router.get("/{ruleset}/revisions/{revision}", response_model=answers.RevisionLines)
async def read_a_save(desk: AtDesk, revision: Id) -> Any:
    return {"lines": await desk.studio.workbench.changed_lines(desk.folder, revision)}


@router.post("/{ruleset}/revisions/{revision}/undo", response_model=answers.Undone)
async def undo_a_save(desk: AtDesk, revision: Id, tests: WithTests = True) -> Any:
    """Later saves stay. The undoing is a revision too."""
    saved = await desk.studio.workbench.undo(desk.user, desk.folder, revision, desk.trial(Data()))
    return await _with_tests(desk, saved["file"], saved, tests)


@router.post("/{ruleset}/sets", response_model=answers.SetsView)
async def move_a_fuzzy_set(desk: AtDesk, body: Sets) -> Any:
    """The draft's text after the `move`, its sets, and its verdicts beside the saved file's."""
    edit, move = _edit(desk, body, rulesets.FUZZY), body.move and body.move.model_dump()
    probe = body.model_dump(include={"inputs", "axes", "output"})
    trial = desk.trial(body) if body.game and desk.folder.name == rulesets.GO else {}
    return await desk.ask("sets.view", *edit, move, probe, trial)


@router.post("/{ruleset}/ontology", response_model=answers.OntologyView)
async def add_to_an_ontology(desk: AtDesk, body: Ontology) -> Any:
    """The draft's text with what `add` describes, its graph as SVG, and its entities."""
    edit = _edit(desk, body, rulesets.ONTOLOGIES)
    return await desk.ask("ontology.view", *edit, body.add and body.add.model_dump())


@router.post("/{ruleset}/learning", response_model=answers.LearningRun, status_code=202)
async def start_learning(desk: AtDesk, body: Lesson) -> Any:
    file = desk.program(body.file)
    return desk.studio.learning.start(desk.user.id, desk.folder, file, body.model_dump())


@router.get("/{ruleset}/learning", response_model=answers.LearningRun)
async def read_my_learning_run(desk: AtDesk) -> Any:
    """Its `state` is none, running, failed, or done, and then it has the numbered `rules`."""
    return desk.studio.learning.state(desk.user.id, desk.folder)


@router.delete("/{ruleset}/learning", status_code=204)
async def stop_learning(desk: AtDesk) -> None:
    desk.studio.learning.stop(desk.user.id, desk.folder)


@router.post("/{ruleset}/learning/accept", response_model=answers.Text)
async def accept_learned_rules(desk: AtDesk, body: Accepted) -> Any:
    """The text of a rule file with just these rules, to be saved like any other."""
    rulesets.file_in(desk.folder, body.file)
    text = await desk.studio.learning.accept(desk.user.id, desk.folder, body.file, body.rules)
    return {"text": text}
