"""Editing rulesets, which only an editor may do."""

from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import AfterValidator, Field

from kosumi.app.studio import rulesets
from kosumi.app.studio.database import Row
from kosumi.app.studio.refusal import BAD_INPUT, CONFLICT, Refusal
from kosumi.app.studio.routes.common import Body, Editor, Here, Id, editor
from kosumi.app.studio.routes.rulesets import Data, Folder, trial_of
from kosumi.kernel.files import decode

router = APIRouter(prefix="/api/rulesets", tags=["Workbench"], dependencies=[Depends(editor)])

Text = Annotated[str, AfterValidator(lambda text: decode(b"\xef\xbb\xbf" + text.encode()))]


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
    inputs: dict[str, float] = {}
    axes: list[str] = []
    output: str = ""


def file_of(folder: Folder, draft: Draft, suffixes: tuple[str, ...] = rulesets.SUFFIXES) -> str:
    if rulesets.file_in(folder, draft.file).suffix.lower() not in suffixes:
        raise Refusal(BAD_INPUT, f"this takes a file that ends in {' '.join(suffixes)}")
    return draft.file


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
    return list(await studio.workers.rules.call("rules.check", *asked, key=user.id))


@router.post("/{ruleset}/format")
async def lay_a_draft_out(studio: Here, user: Editor, folder: Folder, body: Draft) -> Row:
    asked = folder, file_of(folder, body, (".dl", ".fml", ".xml")), body.text
    return {"text": await studio.workers.rules.call("rules.lay_out", *asked, key=user.id)}


@router.post("/{ruleset}/preview")
async def preview_a_save(studio: Here, user: Editor, folder: Folder, body: Trial) -> Row:
    """The draft's `diagnostics`, the `diff` of what is concluded, and the ruleset's `tests`."""
    asked = folder, file_of(folder, body), body.text, trial_of(studio, user, folder, body)
    return dict(await studio.workers.rules.call("rules.preview", *asked, key=user.id))


@router.put("/{ruleset}/files/{file:path}")
async def save_a_file(studio: Here, user: Editor, folder: Folder, file: str, body: Save) -> Row:
    """Answers as a preview does. Others' edits since `base` are merged in. Where they clash,
    nothing is saved, and the refusal has the `merged` text with both, and the `saved` one.
    """
    trial = trial_of(studio, user, folder, body)
    return await studio.workbench.save(user, folder, file, body.text, body.base, trial)


@router.get("/{ruleset}/revisions")
async def list_saves(studio: Here, folder: Folder) -> list[Row]:
    return studio.workbench.revisions(folder)


@router.post("/{ruleset}/revisions/{revision}/undo")
async def undo_a_save(studio: Here, user: Editor, folder: Folder, revision: Id) -> Row:
    """Later saves stay. The undoing is a revision too."""
    return await studio.workbench.undo(
        user, folder, revision, trial_of(studio, user, folder, Data())
    )


@router.post("/{ruleset}/sets")
async def move_a_fuzzy_set(studio: Here, user: Editor, folder: Folder, body: Sets) -> Row:
    """The draft's text after the `move`, its sets, and its verdicts beside the saved file's."""
    move, probe = (
        body.move and body.move.model_dump(),
        body.model_dump(include={"inputs", "axes", "output"}),
    )
    asked = file_of(folder, body, rulesets.FUZZY), body.text, move, probe
    trial = trial_of(studio, user, folder, body) if folder.name == rulesets.GO else {}
    return dict(await studio.workers.rules.call("sets.view", folder, *asked, trial, key=user.id))
