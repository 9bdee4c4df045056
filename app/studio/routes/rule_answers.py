"""What the routes of rulesets and of the workbench answer: their response models."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from kosumi.app.studio.routes.game_answers import Created, Diagnostic, Seconds

Value = Annotated[int | float | str, Field(description="NaN and infinities come as text.")]


class RulesetName(TypedDict):
    name: str


class ListedRuleset(RulesetName):
    files: list[str]
    entry: str | None


class Text(TypedDict):
    text: str


class ListedRelation(TypedDict):
    name: str
    columns: list[str]
    types: list[str]
    is_derived: bool
    is_output: bool


class Rows(TypedDict):
    columns: list[str]
    rows: list[list[Value]]
    truncated: bool
    facts: NotRequired[Annotated[list[str], Field(description="Each row, as `why` takes it.")]]


class Conclusions(TypedDict):
    relations: dict[str, Rows]
    warnings: list[str]


class Inference(TypedDict):
    outputs: dict[str, Value | list[Value]]
    warnings: list[str]


class Stopped(TypedDict):
    stopped: bool


class FailedTest(TypedDict):
    test: str
    file: str
    line: int
    status: str
    detail: str


class Tests(TypedDict):
    passed: int
    failed: list[FailedTest]


class Tested(TypedDict):
    tests: Tests | None


class Difference(TypedDict):
    """As `kosumi diff --json` prints it, with only the first changes of each relation."""

    causes: list[dict[str, Any]]
    changes: list[dict[str, Any]]
    counts: dict[str, int]


class Preview(Tested):
    can_save: bool
    diagnostics: list[Diagnostic]
    diff: list[Difference]
    tried_on: list[str]


class Saved(Preview):
    revision: Annotated[int | None, Field(description="Null if nothing changed.")]
    text: str
    merged: bool


class Undone(Preview):
    revision: int | None
    file: str
    text: Annotated[str | None, Field(description="Null if the file is gone.")]


class Revision(Created):
    file: str
    author: str
    time: Seconds


class RevisionLines(TypedDict):
    lines: Annotated[list[str], Field(description="As a unified diff has them.")]


class FuzzySet(TypedDict):
    name: str
    shape: str
    parameters: list[Value]
    complement: bool
    degrees: Annotated[list[Value], Field(description="At each of the variable's `xs`.")]
    is_movable: bool


class FuzzyVariable(TypedDict):
    name: str
    low: float
    high: float
    is_output: bool
    xs: list[float]
    terms: list[FuzzySet]


class Cells(TypedDict):
    """Row by row from the top, and last at the probe's `inputs`."""

    values: list[Value]
    terms: list[str | None]


class VerdictMap(TypedDict):
    inputs: dict[str, float]
    axes: list[str]
    output: str
    columns: int
    saved: Cells
    draft: Cells


class Verdicts(TypedDict):
    overall: str | None
    situations: Annotated[dict[str, str], Field(description="By the move's number.")]


class GameVerdicts(TypedDict):
    name: str
    moves: int
    system: str
    saved: Verdicts
    draft: Verdicts


class SetsView(Text):
    variables: list[FuzzyVariable]
    verdicts: VerdictMap | None
    game: GameVerdicts | None


class ListedEntity(TypedDict):
    name: str
    kind: str


class OntologyView(Text):
    svg: str
    entities: list[ListedEntity]
    datatypes: list[str]


class LearningRun(TypedDict):
    """Once done, it also has the fields that `kosumi learn --json` prints."""

    state: Literal["none", "running", "failed", "done"]
    goal: NotRequired[str]
    progress: NotRequired[float]
    examples: NotRequired[int]
    rules: NotRequired[list[dict[str, Any]]]
    error: NotRequired[str]
    diagnostics: NotRequired[list[Diagnostic]]
