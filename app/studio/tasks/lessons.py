"""What a reviewed game shows of its player, and the problems that its mistakes make."""

from kosumi.app.go.analysis.review import Review
from kosumi.app.go.play.state import GameState
from kosumi.app.studio.boards import play_line
from kosumi.app.studio.database import Row
from kosumi.app.studio.problem import new_node, start
from kosumi.app.studio.tasks import records
from kosumi.app.studio.tasks.context import Context
from kosumi.app.studio.tasks.play import SIGNS, priors, think
from kosumi.app.studio.tasks.problems import levels_of, problem_row


def lessons(context: Context, review: Review, colors: str, coached: list[int]) -> Row:
    """For the moves of these colours: `answers` to assess, and `problems` from the mistakes.

    Nobody is blamed for the `coached` moves, which the coach put first during the game.
    """
    searched, moves = review.searched, [m for m in review.moves if m["color"] in colors]
    if not (searched and moves):
        return {"answers": [], "problems": []}
    game, readings = searched.game, searched.readings
    moves = [move for move in moves if readings[move["number"] - 1].candidates]
    numbers = [move["number"] for move in moves]
    positions = searched.positions[[m - 1 for m in numbers]]
    shares = priors(context, positions, game.size, game.area_komi)
    candidates, decisions = [], []
    for move, m, share in zip(moves, numbers, shares, strict=True):
        sign, before = SIGNS[move["color"]], readings[m - 1]
        best = before.candidates[0]
        candidates += [
            (m, searched.name(c.point), sign * (best.lead - c.lead), float(share[c.point]))
            for c in before.candidates
        ]
        loss = sign * (best.lead - readings[m].lead) * (searched.name(best.point) != move["point"])
        decisions.append((m, loss, 0.5 + sign * (before.win_rate - 0.5)))
    doubted = [*review.rows("doubted"), *((m,) for m in coached)]
    facts = {"candidate": candidates, "decision": decisions, "doubted": doubted}
    result = context.coach().run(facts)
    levels = levels_of(result)
    tolerance = max((float(row[0]) for row in result["tolerance"]), default=0.0)
    mistakes = [
        mistake for mistake in review.mistakes if mistake["number"] in {*numbers} - {*coached}
    ]
    problems = []
    for mistake in mistakes[: context.amount("problems from a game")]:
        m = mistake["number"]
        right = [mistake["better"], *(point for k, point in result["right"] if k == m)]
        problem = _from_mistake(review, mistake, [*map(str, dict.fromkeys(right))], tolerance)
        problems.append(problem | {"from_game": True, "difficulty": levels[m]})
    answers = [(m, levels[int(m)], is_right) for m, is_right in result["answer"]]
    return {"answers": answers, "problems": problems}


def _from_mistake(review: Review, mistake: Row, right: list[str], tolerance: float) -> Row:
    assert review.searched
    game, m = review.searched.game, mistake["number"]
    move, best = review.moves[m - 1], review.searched.readings[m - 1].candidates[0]
    state = GameState(game.size, game.area_komi)
    state.positions = [review.searched.positions[m - 1]]
    lost = f"In the game, {move['point']} lost about {mistake['loss']:.0f} points."
    tree = [new_node(None, "Find a better move than the game's.")]
    tree += [new_node(point, lost, solved=True) for point in right if point != move["point"]]
    if mistake["better_line"][:1] == [mistake["better"]]:
        tree[1]["then"] = mistake["better_line"][1:]
    tree += [new_node(move["point"], " ".join(mistake["reasons"]))]
    tree[0] |= {"next": [*range(1, len(tree))], "right": True}
    last = review.moves[m - 2]["point"] if m > 1 else None
    content = {"tree": tree, "last": last, "bar": SIGNS[move["color"]] * best.lead - tolerance}
    names = [review.info[color] or color.title() for color in ("black", "white")]
    players = game.file if names == ["Black", "White"] else " vs ".join(names)
    return problem_row(records.plain(f"{players}, move {m}"), state, content)


def judged(context: Context, content: Row, point: str) -> Row:
    """Whether an answer that the game's own search did not try keeps the bar."""
    state = play_line(start(content), [point])
    lead = think(context, state, "builtin", context.amount("visits for an answer")).lead
    return {"right": bool(SIGNS[content["to_play"]] * lead >= content["bar"]), "reply": None}
