"""Reading, running and questioning rulesets, which any user may do."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import Field, StrictFloat, StrictInt, StrictStr

from kosumi.app.studio import rulesets
from kosumi.app.studio.accounts import User
from kosumi.app.studio.database import Row
from kosumi.app.studio.library import VISIBLE
from kosumi.app.studio.refusal import BAD_INPUT, CONFLICT, NOT_FOUND, Refusal
from kosumi.app.studio.routes.common import Body, Here, Me
from kosumi.base.text import decode

router = APIRouter(prefix="/api", tags=["Rules"])

Value = StrictStr | StrictInt | StrictFloat
Facts = dict[str, list[list[Value] | Value]] | str
File = Annotated[str | None, Field(description="Default: main.dl, or the ruleset's only program.")]
_GAMES_TRIED = 3


class Data(Body):
    facts: Annotated[
        Facts | None,
        Field(
            description="Rows for each relation, or facts written as in a rule file. With neither"
            " these nor a game, the ruleset's own facts files are read.",
            examples=[{"application": [["shop", 1000, 9000, 90]]}],
        ),
    ] = None
    game: Annotated[int | None, Field(ge=1, le=2**62, description="An analysed game's facts.")] = (
        None
    )


class RunRequest(Data):
    file: File = None
    relations: Annotated[tuple[str, ...], Field(description="Default: the outputs.")] = ()
    max_rows: Annotated[int, Field(ge=1, le=1_000_000, description="For each relation.")] = 10_000
    inputs: dict[str, float | list[float]] = Field({}, description="For a fuzzy system.")


class Question(Data):
    file: File = None
    fact: Annotated[str, Field(max_length=10_000, examples=['decision("shop", _)'])]
    depth: Annotated[int, Field(ge=1, le=50)] = 8


async def _folder(studio: Here, ruleset: str) -> Path:
    return rulesets.folder_of(studio.settings.rules, ruleset)


Folder = Annotated[Path, Depends(_folder)]


def trial_of(studio: Here, user: User, folder: Path, data: Data) -> Row:
    """Unless told otherwise, the Go rules are tried on the latest reviews that the user may see."""
    games = [studio.library.game(user, data.game)["id"]] if data.game else []
    if not games and data.facts is None and folder.name == rulesets.GO:
        latest = f"SELECT game FROM studio_reviews JOIN studio_games g ON id = game WHERE {VISIBLE}"
        rows = studio.db.rows(f"{latest} ORDER BY game DESC LIMIT ?", user.id, _GAMES_TRIED)
        games = [row["game"] for row in rows]
    records = [*map(studio.library.record, games)]
    if not all(record["searched"] for record in records):
        raise Refusal(CONFLICT, "this game has not been analysed yet")
    return {"facts": data.facts, "games": records}


def program_in(folder: Path, file: str | None) -> str:
    if not (file := file or rulesets.entry_of(folder)):
        raise Refusal(BAD_INPUT, "this ruleset has no rules yet")
    if not rulesets.file_in(folder, file).is_file():
        raise Refusal(NOT_FOUND, f"there is no file '{file}'")
    return file


@router.get("/rulesets")
async def list_rulesets(studio: Here) -> list[Row]:
    folders = (studio.settings.rules / name for name in rulesets.names(studio.settings.rules))
    return [
        {"name": f.name, "files": rulesets.files(f), "entry": rulesets.entry_of(f)} for f in folders
    ]


@router.get("/rulesets/{ruleset}/files/{file:path}")
async def read_a_file(studio: Here, folder: Folder, file: str) -> Row:
    if (data := studio.workbench.read(rulesets.file_in(folder, file))) is None:
        raise Refusal(NOT_FOUND, f"there is no file '{file}'")
    return {"text": decode(data, file)}


@router.get("/rulesets/{ruleset}/relations")
async def list_relations(
    studio: Here, user: Me, folder: Folder, file: str | None = None
) -> list[Row]:
    asked = folder, program_in(folder, file)
    return list(await studio.workers.rules.call("rules.relations", *asked, key=user.id))


@router.post("/rulesets/{ruleset}/run")
async def run_a_ruleset(studio: Here, user: Me, folder: Folder, body: RunRequest) -> Row:
    """Gives each relation's `columns` and `rows`, or a fuzzy system's `outputs`. Writes nothing."""
    file, call = program_in(folder, body.file), studio.workers.rules.call
    if file.lower().endswith(rulesets.FUZZY):
        return dict(await call("rules.infer", folder, file, body.inputs, key=user.id))
    asked = trial_of(studio, user, folder, body), [*body.relations], body.max_rows
    return dict(await call("rules.run", folder, file, *asked, key=user.id))


@router.post("/rulesets/{ruleset}/why")
async def ask_why(studio: Here, user: Me, folder: Folder, body: Question) -> Row:
    """What `kosumi why --json` prints: a proof, or why not."""
    asked = (
        program_in(folder, body.file),
        trial_of(studio, user, folder, body),
        body.fact,
        body.depth,
    )
    return dict(await studio.workers.rules.call("rules.why", folder, *asked, key=user.id))


@router.delete("/task")
async def stop_my_rules(studio: Here, user: Me) -> Row:
    """Ends the run, question, check or tests of yours that a worker is busy with."""
    stopped = [worker.stop(user.id) for worker in (studio.workers.rules, studio.workers.tests)]
    return {"stopped": any(stopped)}
