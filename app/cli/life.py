"""`life` and `solve`."""

import math
import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kosumi.app.cli import options
from kosumi.app.cli.console import command, print_json, printable, tell
from kosumi.app.cli.games import each_game
from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.files import replacing
from kosumi.base.limits import MAX_PROOF_DEPTH
from kosumi.engine.limits import MAX_MOVES, MAX_RECORD_MB, SOLVER_NODES, SOLVER_SECONDS
from kosumi.engine.points import BLACK, GTP_COLUMNS, WHITE, from_gtp

if TYPE_CHECKING:
    from rich.text import Text

    from kosumi.base.jit import Array
    from kosumi.engine.records.game import Game

_MOST_NODES = 10**9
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


def _a_number(seconds: float | None) -> float | None:
    if seconds is not None and math.isnan(seconds):
        raise typer.BadParameter("nan is not a number")
    return seconds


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
        from kosumi.app.go.life.judge import judge, scoring_facts
        from kosumi.app.go.life.opinions import opinion_facts, shipped_network
        from kosumi.engine.network.runtime import Network
        from kosumi.engine.replay import replay

        ruleset, network = Ruleset(rules), None
        if not no_network:
            network = Network(weights, "cpu") if weights else shipped_network()
        for count, game in enumerate(each_game(games, max_record_mb, batch)):
            with batch.item():
                positions, size = replay(game, move, max_moves), game.size
                last = positions[-1]
                stone = None if why is None else _stone(game, last, why)
                facts = scoring_facts(positions, size, game.komi, game.handicap_points)
                facts |= opinion_facts(network, last, size, game.area_komi) if network else {}
                judgement = judge(ruleset, last, size, facts, weighs_moves=True)
                told = account.to_json(game.file, judgement)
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
            max=_MOST_NODES,
            metavar="N",
            help=f"Limit: positions to search. Default: {SOLVER_NODES}, or none with --seconds.",
        ),
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(
            min=0,
            callback=_a_number,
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
        from kosumi.app.go.life import pictures, problem
        from kosumi.engine.board import TO_PLAY
        from kosumi.engine.replay import replay
        from kosumi.engine.tactics.solver import Solver

        if nodes is None and seconds is None:
            nodes, seconds = SOLVER_NODES, SOLVER_SECONDS
        limits = nodes or _MOST_NODES, math.inf if seconds is None else seconds
        network = None if no_network else problem.second_opinion
        for count, game in enumerate(each_game(games, max_record_mb, batch)):
            with batch.item():
                until = 0 if move is None and problem.holds_its_answer(game) else move
                position, size = replay(game, until, max_moves)[-1], game.size
                color = {"B": BLACK, "W": WHITE}.get(to_play or "", int(position[TO_PLAY]))
                if group is not None:
                    target = _stone(game, position, group)
                elif (found := problem.group_at_stake(rules, position, size, color)) is None:
                    raise error(
                        Code.BAD_OPTION, game.file, "no group is at stake", "name one with --group"
                    )
                else:
                    target = found
                solution = Solver(position, size, target, *limits, network).solve(color)
                answer = problem.Answer(position, size, target, color, solution)
                told = {"file": game.file, **answer.to_json()}
                if json:
                    print_json(told)
                else:
                    print("\n" * bool(count) + printable(game.file))
                    marks = {
                        step.point: ("*", "bold") for step in solution.line[: bool(answer.move)]
                    }
                    _show(pictures.board_text(position, size, marks))
                    print(answer.sentence)
                    if told["line"]:
                        print("Main line:", *told["line"])
                if out:
                    _write(out, count, answer.to_sgf())


def _stone(game: "Game", position: "Array", name: str) -> int:
    size, last = game.size, f"{GTP_COLUMNS[game.size - 1]}{game.size}"
    found = re.fullmatch(r"([A-Z])([0-9]{1,2})", name.strip().upper())
    if not (found and found[1] in GTP_COLUMNS[:size] and 1 <= int(found[2]) <= size):
        hint = f"points run from A1 to {last}, with no column I"
        raise error(
            Code.BAD_OPTION, game.file, f"{name!r} is not a point on the {size}x{size} board", hint
        )
    point = from_gtp(found[0], size)
    if not position[point]:
        raise error(
            Code.BAD_OPTION, game.file, f"there is no stone at {found[0]} after move {position[-1]}"
        )
    return point


def _show(text: "Text") -> None:
    from rich.console import Console

    Console(highlight=False).print(text, soft_wrap=True)


def _write(path: Path, count: int, content: bytes) -> None:
    path = path.with_stem(f"{path.stem}-{count + 1}") if count else path
    with replacing(path) as partial:
        partial.write_bytes(content)
    tell(f"Wrote {path}")
