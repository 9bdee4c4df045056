"""`ontology infer`, `check`, `query`, `why` and `graph`, and `games query`."""

import re
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kosumi.app.cli import options
from kosumi.app.cli import store_options as by
from kosumi.app.cli.console import command, print_json, printable, tell
from kosumi.base.limits import DEFAULT_LIMITS, Limits
from kosumi.ontology.games.limits import MAX_STORED

if TYPE_CHECKING:
    from kosumi.ontology.owl.sparql import QueryAnswer

_FILES = "In any syntax that Protégé saves. Several files are one ontology."
_OUT = ("Default: standard output.", "-o", "--out")
_SHIPPED = "Default: the game-record ontology."
_ONTOLOGY = typer.Option(metavar="FILE", help=_SHIPPED, readable=False)
_Files = Annotated[list[Path], by.path("FILE...", _FILES)]
_Sparql = Annotated[str, by.path("QUERY", "SPARQL, a file of it, or - for standard input.")]


def register(app: typer.Typer, games: typer.Typer) -> None:
    group = typer.Typer(help="Reason with OWL ontologies.", no_args_is_help=True)
    for function in (infer, check, query, why, graph, copy):
        group.command()(function)
    app.add_typer(group, name="ontology")
    games.command("query")(query_games)


@options.with_limits
def infer(
    files: _Files,
    out: Annotated[Path | None, by.text("OUT.nt", *_OUT)] = None,
    limits: Limits = DEFAULT_LIMITS,
) -> None:
    """Classify, and write all that follows in the syntax that OUT's suffix names.

    A contradiction fails, after that.
    """
    with command():
        from kosumi.ontology.owl import checks, inferring
        from kosumi.ontology.owl.reading import read_ontology
        from kosumi.ontology.owl.syntax.suffixes import SYNTAXES

        if out and out.suffix.lower() not in (*SYNTAXES, ""):
            raise typer.BadParameter(f"end it in one of {' '.join(SYNTAXES)}", param_hint="-o")
        report = checks.infer(read_ontology(files, limits), limits)
        text, warnings = inferring.text_of_closure(report.closure, out or Path("-"))
        _write(text, out)
        for diagnostic in warnings + report.diagnostics():
            tell(diagnostic)
        if report.has_errors:
            raise typer.Exit(1)


@options.with_limits
def check(
    files: _Files,
    left_out: Annotated[
        bool, typer.Option("--left-out", help="List the axioms outside OWL 2 RL and EL.")
    ] = False,
    json: options.Json = False,
    limits: Limits = DEFAULT_LIMITS,
) -> None:
    """Find contradictions, classes that can have no member, and data that breaks SHACL shapes."""
    with command():
        from kosumi.ontology.owl import checks

        report = checks.check(files, limits)
        if json:
            print_json(report.to_json())
        else:
            for line in (*report.diagnostics(left_out), f"{files[0]}: {report.verdict()}"):
                print(printable(str(line)))
        if report.has_errors:
            raise typer.Exit(1)


@options.with_limits
def query(
    sparql: _Sparql, files: _Files, json: options.Json = False, limits: Limits = DEFAULT_LIMITS
) -> None:
    """Ask a SPARQL query of the files, and of all that follows from them."""
    with command():
        from kosumi.ontology.owl import inferring
        from kosumi.ontology.owl.sparql import read_query

        text, file = read_query(sparql, limits)
        _print_answer(inferring.query(text, files, limits, file), json)


@options.with_limits
def why(
    question: Annotated[str, by.path("QUESTION", "Such as 'Margherita SubClassOf CheeseyPizza'.")],
    files: _Files,
    json: options.Json = False,
    limits: Limits = DEFAULT_LIMITS,
) -> None:
    """Prove that one class is below another. Each may be an expression in Manchester syntax."""
    with command():
        from kosumi.ontology.owl import manchester
        from kosumi.ontology.owl.reading import read_ontology

        explanation, warnings = manchester.why(question, read_ontology(files, limits), limits)
        for warning in warnings:
            tell(warning)
        if json:
            print_json(explanation.to_json())
        else:
            print(printable(explanation.to_text()))


def graph(
    files: Annotated[list[Path] | None, by.path("FILE...", _SHIPPED)] = None,
    out: Annotated[Path | None, by.text("OUT.svg", *_OUT)] = None,
    max_file_mb: options.MaxFileMb = DEFAULT_LIMITS.max_file_mb,
) -> None:
    """Draw the layers, with each concept's attributes, operations and associations, as SVG."""
    if out and out.suffix.lower() not in (".svg", ""):
        raise typer.BadParameter("the file's name must end in .svg", param_hint="-o")
    with command():
        from kosumi.ontology.games.naming import GAME_RECORD
        from kosumi.ontology.owl.picture import draw
        from kosumi.ontology.owl.reading import read_ontology

        read = read_ontology(files or [GAME_RECORD], Limits(max_file_mb=max_file_mb))
        for warning in read.warnings:
            tell(warning)
        _write([draw(read)], out)


def copy(folder: Annotated[Path, by.path("DIR", "Where the files go.")] = Path()) -> None:
    """Write the game-record ontology and its worked example, to edit. No file is replaced."""
    with command(compiles=False):
        from kosumi.ontology.games.export import copy_ontology

        for target in copy_ontology(folder):
            print(printable(str(target)))


@options.with_flags(games=by.few_filters, limits=options.limit_flags)
def query_games(
    sparql: _Sparql,
    db: by.Db,
    games: by.Chosen,
    ontology: Annotated[Path | None, _ONTOLOGY] = None,
    json: options.Json = False,
    max_stored: by.MaxStored = MAX_STORED,
    limits: Limits = DEFAULT_LIMITS,
) -> None:
    """Ask the stored games a SPARQL query, with all that the ontology infers. Its prefix is go:"""
    with command(compiles=False):
        from kosumi.ontology.games import sparql as language
        from kosumi.ontology.games.sources import Archive
        from kosumi.ontology.games.store.store import Store
        from kosumi.ontology.owl.sparql import read_query

        condition, (text, file) = by.game_filter(games).where(), read_query(sparql, limits)
        with Store(db) as store:
            archive = Archive(store.connection, condition, max_stored)
            answer = language.query(archive, text, ontology, limits, file)
        _print_answer(answer, json)


def _print_answer(answer: "QueryAnswer", json: bool) -> None:
    for warning in answer.warnings:
        tell(warning)
    lines: Iterable[str]
    if json:
        lines = (dumps(dict(zip(answer.columns, row, strict=True))) for row in answer.rows)
    elif answer.n_triples is not None:
        lines = answer.n_triples
    else:
        lines = ("\t".join(map(_shown, row)) for row in (answer.columns, *answer.rows))
    sys.stdout.writelines(f"{line}\n" for line in lines)


def _shown(cell: object) -> str:
    if not isinstance(cell, str):
        return "" if cell is None else str(cell).lower()
    return cell if cell.isprintable() else printable(re.sub(r"[\t\r\n]", " ", cell))


def _write(texts: Iterable[str], out: Path | None) -> None:
    from kosumi.base.writing import writing

    with writing(out) if out and str(out) != "-" else nullcontext(sys.stdout) as file:
        file.writelines(texts)
