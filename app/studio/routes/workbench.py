"""Editing rulesets, which only an editor may do."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query
from pydantic import AfterValidator, Field

from kosumi.app.studio import rulesets
from kosumi.app.studio.database import Row
from kosumi.app.studio.refusal import BAD_INPUT, CONFLICT, Refusal
from kosumi.app.studio.routes.common import Body, Editor, Here, Id, editor
from kosumi.app.studio.routes.rulesets import Data, Facts, File, Folder, program_in, trial_of

router = APIRouter(prefix="/api/rulesets", tags=["Workbench"], dependencies=[Depends(editor)])

Text = Annotated[str, AfterValidator(lambda text: re.sub(r"\r\n?", "\n", text.encode().decode()))]
WithTests = Annotated[bool, Query(description="False leaves the ruleset's tests out, for speed.")]


class NewRuleset(Body):
    name: Annotated[str, Field(pattern=rulesets.NAME)]
    copy_of: Annotated[str | None, Field(description="Default: an empty main.dl.")] = None


class Draft(Body):
    file: str
    text: Text


class Trial(Draft, Data):
    pass


class Save(Data):
    text: Text
    base: Annotated[Text, Field(description="The text that you began from; empty for a new file.")]


class Drag(Body):
    variable: str
    term: str
    parameters: list[float]


class Sets(Trial):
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


def file_of(folder: Folder, draft: Draft, suffixes: tuple[str, ...] = rulesets.SUFFIXES) -> str:
    if rulesets.file_in(folder, draft.file).suffix.lower() not in suffixes:
        raise Refusal(BAD_INPUT, f"this takes a file that ends in {' '.join(suffixes)}")
    return draft.file


async def _tested(
    studio: Here, user: Editor, folder: Path, file: str, text: str | None, is_wanted: bool = True
) -> Row:
    """In a worker of their own, since they can take many seconds."""
    running = partial(studio.workers.tests.call, "drafts.test", folder, file, text, key=user.id)
    return {"tests": await running() if is_wanted else None}


async def _tested_after(studio: Here, user: Editor, folder: Path, saved: Row, wanted: bool) -> Row:
    """The file is written, so tests that are stopped must not make the save look refused."""
    try:
        return await _tested(studio, user, folder, saved["file"], saved["text"], wanted)
    except Refusal:
        return {"tests": None}


@router.post("", status_code=201)
async def start_a_ruleset(studio: Here, body: NewRuleset) -> Row:
    root = studio.settings.rules
    if body.name.casefold() in (path.name.casefold() for path in root.iterdir()):
        raise Refusal(CONFLICT, f"there is already a ruleset '{body.name}'")
    if body.copy_of:
        rulesets.copy_folder(rulesets.folder_of(root, body.copy_of), root / body.name)
    else:
        (root / body.name).mkdir()
        (root / body.name / "main.dl").touch()
    return {"name": body.name}


@router.post("/{ruleset}/check")
async def check_a_draft(studio: Here, user: Editor, folder: Folder, body: Draft) -> list[Row]:
    asked = folder, file_of(folder, body), body.text
    return list(await studio.workers.rules.call("drafts.check", *asked, key=user.id))


@router.post("/{ruleset}/format")
async def lay_a_draft_out(studio: Here, user: Editor, folder: Folder, body: Draft) -> Row:
    asked = folder, file_of(folder, body, (".dl", ".fml", ".xml")), body.text
    return {"text": await studio.workers.rules.call("drafts.lay_out", *asked, key=user.id)}


@router.post("/{ruleset}/preview")
async def preview_a_save(
    studio: Here, user: Editor, folder: Folder, body: Trial, tests: WithTests = True
) -> Row:
    """The draft's `diagnostics`, the `diff` of what is concluded, and the ruleset's `tests`."""
    edit, trial = (folder, file_of(folder, body), body.text), trial_of(studio, user, folder, body)
    report: Row = await studio.workers.rules.call("drafts.preview", *edit, trial, key=user.id)
    return report | await _tested(studio, user, *edit, tests and report["can_save"])


@router.post("/{ruleset}/tests")
async def test_a_draft(studio: Here, user: Editor, folder: Folder, body: Draft) -> Row:
    """The ruleset's `tests` as they would do after the save, or null if it has none."""
    studio.workers.tests.stop(user.id)  # Those of the user's earlier draft.
    return await _tested(studio, user, folder, file_of(folder, body), body.text)


@router.put("/{ruleset}/files/{file:path}")
async def save_a_file(
    studio: Here, user: Editor, folder: Folder, file: str, body: Save, tests: WithTests = True
) -> Row:
    """Answers as a preview does. Others' edits since `base` are merged in. Where they clash,
    nothing is saved, and the refusal has the `merged` text with both, and the `saved` one.
    """
    trial = trial_of(studio, user, folder, body)
    saved = await studio.workbench.save(user, folder, file, body.text, body.base, trial)
    return saved | await _tested_after(studio, user, folder, saved | {"file": file}, tests)


@router.get("/{ruleset}/revisions")
async def list_saves(studio: Here, folder: Folder) -> list[Row]:
    return studio.workbench.revisions(folder)


@router.get("/{ruleset}/revisions/{revision}")
async def read_a_save(studio: Here, folder: Folder, revision: Id) -> Row:
    return {"lines": await studio.workbench.changed_lines(folder, revision)}


@router.post("/{ruleset}/revisions/{revision}/undo")
async def undo_a_save(
    studio: Here, user: Editor, folder: Folder, revision: Id, tests: WithTests = True
) -> Row:
    """Later saves stay. The undoing is a revision too."""
    trial = trial_of(studio, user, folder, Data())
    saved = await studio.workbench.undo(user, folder, revision, trial)
    return saved | await _tested_after(studio, user, folder, saved, tests)


@router.post("/{ruleset}/sets")
async def move_a_fuzzy_set(studio: Here, user: Editor, folder: Folder, body: Sets) -> Row:
    """The draft's text after the `move`, its sets, and its verdicts beside the saved file's."""
    move, probe = (
        body.move and body.move.model_dump(),
        body.model_dump(include={"inputs", "axes", "output"}),
    )
    asked = file_of(folder, body, rulesets.FUZZY), body.text, move, probe
    trial = trial_of(studio, user, folder, body) if body.game and folder.name == rulesets.GO else {}
    return dict(await studio.workers.rules.call("sets.view", folder, *asked, trial, key=user.id))


@router.post("/{ruleset}/ontology")
async def add_to_an_ontology(studio: Here, user: Editor, folder: Folder, body: Ontology) -> Row:
    """The draft's text with what `add` describes, its graph as SVG, and its entities."""
    asked = (
        file_of(folder, body, rulesets.ONTOLOGIES),
        body.text,
        body.add and body.add.model_dump(),
    )
    return dict(await studio.workers.rules.call("ontology.view", folder, *asked, key=user.id))


@router.post("/{ruleset}/learning", status_code=202)
async def start_learning(studio: Here, user: Editor, folder: Folder, body: Lesson) -> Row:
    return studio.learning.start(user.id, folder, program_in(folder, body.file), body.model_dump())


@router.get("/{ruleset}/learning")
async def read_my_learning_run(studio: Here, user: Editor, folder: Folder) -> Row:
    """Its `state` is none, running, failed, or done, and then it has the numbered `rules`."""
    return studio.learning.state(user.id, folder)


@router.delete("/{ruleset}/learning", status_code=204)
async def stop_learning(studio: Here, user: Editor, folder: Folder) -> None:
    studio.learning.stop(user.id, folder)


@router.post("/{ruleset}/learning/accept")
async def accept_learned_rules(studio: Here, user: Editor, folder: Folder, body: Accepted) -> Row:
    """The text of a rule file with just these rules, to be saved like any other."""
    rulesets.file_in(folder, body.file)
    return {"text": await studio.learning.accept(user.id, folder, body.file, body.rules)}
