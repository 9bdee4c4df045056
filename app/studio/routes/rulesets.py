"""Reading, running and questioning rulesets, which any user may do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends
from pydantic import Field, StrictFloat, StrictInt, StrictStr

from kosumi.app.studio import rulesets
from kosumi.app.studio.accounts import User
from kosumi.app.studio.core import Studio
from kosumi.app.studio.database import Row
from kosumi.app.studio.refusal import BAD_INPUT, NOT_FOUND, Refusal
from kosumi.app.studio.routes import rule_answers as answers
from kosumi.app.studio.routes.common import Body, Here, Me
from kosumi.app.studio.routes.description import printed_by
from kosumi.base.text import decode

router = APIRouter(prefix="/api", tags=["Rules"])

Value = StrictStr | StrictInt | StrictFloat
Facts = dict[str, list[list[Value] | Value]] | str
File = Annotated[str | None, Field(description="Default: main.dl, or the ruleset's only program.")]
_GAMES_TRIED = 3


class Data(Body):
    facts: Facts | None = Field(
        default=None,
        description="Rows for each relation, or facts written as in a rule file. With neither"
        " these nor a game, the ruleset's own facts files are read.",
        examples=[{"application": [["shop", 1000, 9000, 90]]}],
    )
    game: int | None = Field(default=None, ge=1, le=2**62, description="An analysed game's facts.")


class RunRequest(Data):
    file: File = None
    relations: Annotated[tuple[str, ...], Field(description="Default: the outputs.")] = ()
    max_rows: Annotated[int, Field(ge=1, le=1_000_000, description="For each relation.")] = 10_000
    as_facts: Annotated[bool, Field(description="Also write each row as a fact.")] = False
    inputs: dict[str, float | list[float]] = Field({}, description="For a fuzzy system.")


class Question(Data):
    file: File = None
    fact: Annotated[str, Field(max_length=10_000, examples=['decision("shop", _)'])]
    depth: Annotated[int, Field(ge=1, le=50)] = 8


@dataclass(frozen=True)
class Desk:
    """The ruleset that a request names, and the user who works on it."""

    studio: Studio
    user: User
    folder: Path

    async def ask(self, task: str, *asked: object) -> Any:
        """Has the worker for rules do a task in this folder."""
        return await self.studio.workers.rules.call(task, self.folder, *asked, key=self.user.id)

    def program(self, file: str | None) -> str:
        if not (file := file or rulesets.entry_of(self.folder)):
            raise Refusal(BAD_INPUT, "this ruleset has no rules yet")
        if not rulesets.file_in(self.folder, file).is_file():
            raise Refusal(NOT_FOUND, f"there is no file '{file}'")
        return file

    def trial(self, data: Data) -> Row:
        """By default, the Go rules are tried on the latest reviews that the user may see."""
        library = self.studio.library
        games = [library.game(self.user, data.game)["id"]] if data.game else []
        if not games and data.facts is None and self.folder.name == rulesets.GO:
            games = library.latest_reviewed(self.user, _GAMES_TRIED)
        return {"facts": data.facts, "games": [*map(library.searched_record, games)]}


async def _desk(studio: Here, user: Me, ruleset: str) -> Desk:
    return Desk(studio, user, rulesets.folder_of(studio.settings.rules, ruleset))


AtDesk = Annotated[Desk, Depends(_desk)]


@router.get("/rulesets", response_model=list[answers.ListedRuleset])
async def list_rulesets(studio: Here) -> Any:
    folders = (studio.settings.rules / name for name in rulesets.names(studio.settings.rules))
    return [
        {"name": f.name, "files": rulesets.files(f), "entry": rulesets.entry_of(f)} for f in folders
    ]


@router.get("/rulesets/{ruleset}/files/{file:path}", response_model=answers.Text)
async def read_a_file(desk: AtDesk, file: str) -> Any:
    if (data := desk.studio.workbench.read(rulesets.file_in(desk.folder, file))) is None:
        raise Refusal(NOT_FOUND, f"there is no file '{file}'")
    return {"text": decode(data, file)}


@router.get("/rulesets/{ruleset}/relations", response_model=list[answers.ListedRelation])
async def list_relations(desk: AtDesk, file: str | None = None) -> Any:
    return await desk.ask("rules.relations", desk.program(file))


@router.post("/rulesets/{ruleset}/run", response_model=answers.Conclusions | answers.Inference)
async def run_a_ruleset(desk: AtDesk, body: RunRequest) -> Any:
    """Gives each relation's `columns` and `rows`, or a fuzzy system's `outputs`. Writes nothing."""
    if (file := desk.program(body.file)).lower().endswith(rulesets.FUZZY):
        return await desk.ask("rules.infer", file, body.inputs)
    wanted = body.model_dump(include={"relations", "max_rows", "as_facts"})
    return await desk.ask("rules.run", file, desk.trial(body), wanted)


@router.post("/rulesets/{ruleset}/why", responses=printed_by("why"))
async def ask_why(desk: AtDesk, body: Question) -> Any:
    """What `kosumi why --json` prints: a proof, or why not."""
    file, trial = desk.program(body.file), desk.trial(body)
    return await desk.ask("rules.why", file, trial, body.fact, body.depth)


@router.delete("/task", response_model=answers.Stopped)
async def stop_my_rules(studio: Here, user: Me) -> Any:
    """Ends the run, question, check or tests of yours that a worker is busy with."""
    stopped = [worker.stop(user.id) for worker in (studio.workers.rules, studio.workers.tests)]
    return {"stopped": any(stopped)}
