"""A ruleset as one page that needs nothing else: its graph, rules, fuzzy sets and ontologies."""

import itertools
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2

from kosumi.app.tools.editing import dependencies
from kosumi.app.tools.editing.hover import role_of, shape_of
from kosumi.app.tools.editing.kinds import ONTOLOGY, RULES, kind_of, sources_in
from kosumi.app.tools.editing.manual_rules import Catalogue
from kosumi.app.tools.editing.rule_symbols import Names
from kosumi.app.tools.editing.symbols import local_name
from kosumi.app.tools.editing.workspace import EditedProgram, Workspace, absolute
from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.base.files import read_bytes
from kosumi.base.limits import Limits
from kosumi.base.wording import counted
from kosumi.base.writing import write_file
from kosumi.kernel.fuzzy.formats.files import parse_model
from kosumi.kernel.fuzzy.model import FUZZY, TSUKAMOTO, Clause, Variable
from kosumi.kernel.inspect.text import is_test_file

_PLOT_WIDTH, _PLOT_HEIGHT = 400, 110


def write_manual(paths: Sequence[Path], out: Path | None, limits: Limits) -> Path:
    """Of these files or folders. The page is named after the first, unless `out` names it."""
    files, first = [file for path in paths for file in sources_in(path)], paths[0].resolve()
    name = first.name if first.is_dir() else first.stem
    title = (first.parent.name if name == "main" else name) or "rules"
    out = out or Path(f"{title}.html")
    out = out / "index.html" if os.path.isdir(out) or not out.suffix else out  # noqa: PTH112
    if kind_of(out):
        raise error(Code.UNKNOWN_FORMAT, out, "this is no name for a page", "end it in .html")
    write_file(out, _page(files, title, limits))
    return out


def _page(files: Sequence[Path], title: str, limits: Limits) -> str:
    """Of these files and all that they read. Raises KosumiError if any has an error."""
    files = [absolute(file) for file in files]
    workspace = Workspace(limits=limits)
    rules = [file for file in files if kind_of(file) == RULES]
    rules = [file for file in rules if not is_test_file(file)] or rules
    programs = [Names(_program(workspace, top)) for top in workspace.tops(rules)]
    catalogue = Catalogue(Path(os.path.commonpath([file.parent for file in files])))
    for names in programs:
        catalogue.add(names)
    imported = (path for names in programs for path in names.imports.values())
    others = dict.fromkeys([*imported, *(file for file in files if kind_of(file) != RULES)])
    texts = {Path(f.file): f.text for names in programs for f in names.program.files}
    cards = catalogue.cards
    sections = [
        (path, _opening_comment(text), [card for card in cards.values() if card.file == path])
        for path, text in texts.items()
    ]
    systems = [_system(path, limits) for path in others if kind_of(path) != ONTOLOGY]
    ontologies = [_ontology(p, catalogue, limits) for p in others if kind_of(p) == ONTOLOGY]
    counts = {
        "relation": sum(card.file is not None for card in cards.values()),
        "rule": len({id(written) for card in cards.values() for written in card.rules}),
        "fuzzy rule": sum(len(system["model"].rules) for system in systems),
        "ontology term": sum(len(ontology["entities"]) for ontology in ontologies),
    }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kosumi.app.tools.editing", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template("manual.html").render(
        title=title,
        catalogue=catalogue,
        cards=cards,
        sections=sections,
        graph=dependencies.lay_out({c.anchor: (c.name, set(c.reads)) for c in cards.values()}),
        systems=systems,
        ontologies=ontologies,
        summary=", ".join(counted(number, noun) for noun, number in counts.items() if number),
        counted=counted,
        role_of=role_of,
        shape_of=shape_of,
    )


def _program(workspace: Workspace, top: Path) -> EditedProgram:
    """A part that cannot be read alone is shown with its ruleset."""
    for read in (workspace.program, workspace.program_of):
        program = read(top)
        if not (errors := [one for one in program.diagnostics if one.severity == "error"]):
            return program
    raise KosumiError(*errors)


def _opening_comment(text: str) -> str:
    """One that a blank line parts from what follows, so that it is about the whole file."""
    lines = text.split("\n")
    first = list(itertools.takewhile(lambda line: line.startswith("//"), lines))
    is_apart = not "".join(lines[len(first) :][:1]).strip()
    return " ".join(line.lstrip("/ ") for line in first) * is_apart


def _system(path: Path, limits: Limits) -> dict[str, Any]:
    model = parse_model(read_bytes(path, limits), str(path))
    plots = {v: _plot(v) for v in model.variables if not v.is_bracket}
    return {"path": path, "model": model, "plots": plots}


def _plot(variable: Variable) -> dict[str, Any] | None:
    """Each set as the points of a line. A custom shape has no function here, so no picture."""
    from kosumi.kernel.fuzzy.custom import Bindings
    from kosumi.kernel.fuzzy.sets import degrees, points_to_draw

    if variable.kind in (FUZZY, TSUKAMOTO):
        with suppress(KosumiError):
            xs = points_to_draw(variable)
            table = degrees([Clause(variable, term) for term in variable.terms], xs, Bindings())
            across = (xs - xs[0]) / ((xs[-1] - xs[0]) or 1) * _PLOT_WIDTH
            lines = [_line(across.tolist(), ((1 - ys) * _PLOT_HEIGHT).tolist()) for ys in table.T]
            values = (xs[0] + (xs[-1] - xs[0]) * i / 4 for i in range(5))
            ticks = [(_PLOT_WIDTH * i / 4, f"{value:.6g}") for i, value in enumerate(values)]
            return {"lines": lines, "ticks": ticks}
    return None


def _line(xs: list[float], ys: list[float]) -> str:
    """Without the inner points of level stretches."""
    kept = (i for i in range(len(xs)) if i in (0, len(xs) - 1) or len({*ys[i - 1 : i + 2]}) > 1)
    return " ".join(f"{xs[i]:.1f},{ys[i]:.1f}" for i in kept)


def _ontology(path: Path, catalogue: Catalogue, limits: Limits) -> dict[str, Any]:
    from kosumi.ontology.owl.entities import Entities
    from kosumi.ontology.owl.picture import draw
    from kosumi.ontology.owl.reading import read_ontology

    graph = read_ontology([path], limits)
    entities = [
        (catalogue.anchor(Path(one.place.file), local_name(one.iri)), one)
        for one in Entities(graph).all
        if one.kind != "annotation property"
    ]
    return {"path": path, "entities": entities, "picture": draw(graph)}
