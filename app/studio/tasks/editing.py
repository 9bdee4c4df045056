"""The language server's answers for the editor in the page. Lines count from 1, columns from 0."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from kosumi.app.studio import rulesets
from kosumi.app.studio.database import Row
from kosumi.app.studio.tasks.context import Context
from kosumi.app.tools.editing import completion, navigation, symbols
from kosumi.app.tools.editing.formatting import formatted
from kosumi.app.tools.editing.hover import hover
from kosumi.app.tools.editing.kinds import kind_of
from kosumi.app.tools.editing.workspace import Workspace
from kosumi.kernel import KosumiError, Limits


@lru_cache(4)
def _workspace(folder: Path, limits: Limits) -> Workspace:
    """Kept, so that only what was typed since the last question is checked again."""
    workspace = Workspace(limits=limits)
    workspace.folders = [folder]
    return workspace


def assist(context: Context, folder: Path, texts: dict[str, str], asked: Row) -> Row:
    """The `offers` to complete at a place if `asked` for, or else what the name there is."""
    workspace = _workspace(folder, context.settings.limits)
    workspace.texts.clear()
    workspace.reread()
    for file, text in texts.items():
        workspace.edit(folder / file, text)
    path = folder / asked["file"]
    place = path, asked["line"] - 1, asked["column"]
    answer: Row = {"typed": 0, "offers": [], "hover": "", "definition": None}
    # The check says what is wrong with a file.
    with suppress(KosumiError), rulesets.within(folder):
        if asked["completes"]:
            answer["typed"], offers = completion.complete(workspace, *place)
            # A path may be typed that leads out of the ruleset, whose files are not named.
            own = {part for file in rulesets.files(folder) for part in file.split("/")}
            kept = (o for o in offers if o.kind != symbols.FILE or o.text.rstrip("/") in own)
            answer["offers"] = [*map(vars, kept)]
        elif kind_of(path) and (at := navigation.mention_at(workspace, *place)):
            answer["hover"] = hover(workspace, at)
            for one in navigation.definitions(workspace, at)[:1]:
                if one.path.is_relative_to(folder):
                    file = one.path.relative_to(folder).as_posix()
                    found = {"file": file, "line": one.line + 1, "column": one.start + 1}
                    answer["definition"] = found
    return answer


def lay_out(_: Context, folder: Path, file: str, text: str) -> str:
    with rulesets.within(folder):
        return formatted(text, folder / file)
