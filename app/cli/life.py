"""`life`, `solve` and `lessons`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import command, print_json, printable, tell
from kosumi.app.cli.engine_options import a_number
from kosumi.app.cli.games import each_game
from kosumi.base.limits import MAX_PROOF_DEPTH
from kosumi.base.writing import write_file
from kosumi.engine.limits import (
    MAX_MOVES,
    MAX_RECORD_MB,
    MOST_SOLVER_NODES,
    SOLVER_NODES,
    SOLVER_SECONDS,
)
from kosumi.engine.points import BLACK, WHITE

if TYPE_CHECKING:
    from rich.text import Text

_Move = Annotated[
    int | None,
    typer.Option(min=0, metavar="N", help="The position after this move. Default: the last."),
]
_Rules = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Judge with this copy of rulesets/go.")
]


class Color(StrEnum):
    B = "B"
    W = "W"


def register(app: typer.Typer, games: typer.Typer) -> None:
    app.command()(life)
    app.command()(solve)
    app.command()(lessons)


def life(
    games: options.Games,
    move: _Move = None,
    json: options.Json = False,
    no_network: Annotated[
        bool, typer.Option("--no-network", help="Judge by the searches and the rules alone.")
    ] = False,
    svg: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the board; further games get -2, -3…")
    ] = None,
    why: Annotated[
        str | None, typer.Option(metavar="POINT", help="Explain the life of this stone's group.")
    ] = None,
    depth: Annotated[
        int, typer.Option(min=0, max=MAX_PROOF_DEPTH, metavar="N", help="Levels of that proof.")
    ] = 2,
    rules: _Rules = None,
    weights: options.Weights = None,
    max_record_mb: options.MaxRecordMb = MAX_RECORD_MB,
    max_moves: options.MaxMoves = MAX_MOVES,
) -> None:
    """Judge a position: each group's life, the dead stones and the score."""
    with command() as batch:
        from kosumi.app.go.analysis.ruleset import Ruleset
        from kosumi.app.go.life import account, pictures
        from kosumi.app.go.life.problem import stone_named
        from kosumi.app.go.life.records import judge_record
        from kosumi.engine.network.runtime import Network
        from kosumi.engine.replay import replay

        ruleset, network = Ruleset(rules), None if no_network else Network(weights, "cpu")
        for count, game in enumerate(each_game(games, max_record_mb, batch)):
            with batch.item():
                positions = replay(game, move, max_moves)
                stone = None if why is None else stone_named(game, positions[-1], why)
                judgement = judge_record(game, positions, ruleset, network)
                told = account.to_json(game.file, judgement, game.rules.by_area)
                proof = None if stone is None else judgement.why_life(stone)
                if json:
                    print_json(told | ({"why": proof.to_json(depth)} if proof is not None else {}))
                else:
                    print("\n" * bool(count) + printable(f"{game.file}, after move {told['move']}"))
                    _show(pictures.life_text(judgement))
                    print(pictures.TEXT_KEY, "", *account.lines(told), sep="\n")
                    if proof is not None:
                        print("\n" + printable(proof.to_text(depth)))
                if svg:
                    _write(svg, count, pictures.life_svg(judgement).encode())


def solve(
    games: options.Games,
    group: Annotated[
        str | None,
        typer.Option(metavar="POINT", help="A stone of the group. Default: the one most at stake."),
    ] = None,
    to_play: Annotated[
        Color | None, typer.Option(case_sensitive=False, help="Default: whose turn it is.")
    ] = None,
    move: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help="The position after this move. Default: the last; in a problem file, the first.",
        ),
    ] = None,
    json: options.Json = False,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", metavar="FILE", help="Write the variations as SGF."),
    ] = None,
    nodes: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=MOST_SOLVER_NODES,
            metavar="N",
            help=f"Limit: positions to search. Default: {SOLVER_NODES}, or none with --seconds.",
        ),
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(
            min=0,
            callback=a_number,
            metavar="N",
            help=f"Limit: time of the search. Default: {SOLVER_SECONDS}, or none with --nodes.",
        ),
    ] = None,
    no_network: Annotated[
        bool, typer.Option("--no-network", help="Where there is no proof, do not ask the network.")
    ] = False,
    rules: _Rules = None,
    max_record_mb: options.MaxRecordMb = MAX_RECORD_MB,
    max_moves: options.MaxMoves = MAX_MOVES,
) -> None:
    """Read out one group: its owner tries to live, and the other side to kill."""
    with command() as batch:
        from kosumi.app.go.life import pictures
        from kosumi.app.go.life.problem import Problem

        color = {"B": BLACK, "W": WHITE}.get(to_play or "")
        problem = Problem(group, color, move, nodes, seconds, not no_network, rules)
        for count, game in enumerate(each_game(games, max_record_mb, batch)):
            with batch.item():
                answer = problem.solve(game, max_moves)
                told = {"file": game.file, **answer.to_json()}
                if json:
                    print_json(told)
                else:
                    print("\n" * bool(count) + printable(game.file))
                    advised = answer.solution.line[: bool(answer.move)]
                    marks = {step.point: ("*", "bold") for step in advised}
                    _show(pictures.board_text(answer.position, game.size, marks))
                    print(answer.sentence)
                    if told["line"]:
                        print("Main line:", *told["line"])
                if out:
                    _write(out, count, answer.to_sgf())


def _show(text: "Text") -> None:
    from rich.console import Console

    Console(highlight=False).print(text, soft_wrap=True)


def _write(path: Path, count: int, content: bytes) -> None:
    path = path.with_stem(f"{path.stem}-{count + 1}") if count else path
    write_file(path, content)
    tell(f"Wrote {path}")


def lessons(
    rules: Annotated[
        Path, typer.Argument(metavar="LEARNED.dl", help="Go rules from `learn`.", readable=False)
    ],
    examples: Annotated[Path, typer.Option(metavar="DIR", help="What they were learned from.")],
    out: Annotated[Path, typer.Option("-o", "--out", metavar="PAGE.html", help="The page.")],
    rule: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Show only this rule. Repeatable.")
    ] = None,
) -> None:
    """Draw each learned Go rule as a diagram, with the problem that taught it."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("the page's name must end in .html", param_hint="-o")
    with command():
        from kosumi.app.go.life.lessons import lessons_page

        write_file(out, lessons_page(rules, examples, rule or []))
        print(printable(f"Wrote {out}"))
