"""Whether the mistakes that `analyze` names are true, by KataGo's b10. Needs `katago` on the PATH.

    python benchmarks/review_quality.py [--amateur N] [--professional N] [--work DIR]
                                        [--games DIR] [FLAG...]

Other flags go to `analyze`. KataGo's answers and the reviews are kept in the work folder, so a
stopped run goes on; delete its `reviews` after a change. The games are the amateur
ones that the rules were not tuned on, or those in `--games`, and the network's test games.
"""

import argparse
import hashlib
import json
from pathlib import Path
from statistics import median

import numpy as np
from common import KOSUMI, ROOT, run
from go_data import GO, held_back_games

from kosumi.base.errors import KosumiError
from kosumi.base.threads import cores
from kosumi.engine.katago import B10, KataGo, packaged_net, position_query
from kosumi.engine.network.runtime import Network, black_sign
from kosumi.engine.points import BLACK, PASS, from_gtp
from kosumi.engine.records.game import read_games
from kosumi.engine.replay import replay, step_array
from kosumi.engine.search import Search

VISITS, BLUNDER = 100, 8
# b10's worst moves are found by the bare net, and the worst of those by a short search.
SCREENED, SCREENING_VISITS = 10, 24
# A reason stands if b10's ownership of its points moves so far against the mover, in points.
LEAST_SHIFT = 2


def amateur_games():
    """Whole games, each once, in the order of a hash: those tuned on, and those held out."""
    games = {}
    for file in [*sorted(GO.glob("scored/*.sgf")), *sorted(GO.glob("problems/gnugo/*.sgf"))]:
        try:
            replay(game := read_games(file)[0])
        except KosumiError:
            continue
        if len(game.moves) >= max(50, 0.4 * game.size**2):
            opening = str([move.point for move in game.moves[:50]])
            games.setdefault(hashlib.sha256(opening.encode()).hexdigest(), file)
    ordered = [games[key] for key in sorted(games)]
    return ordered[:80] + ordered[80::2], ordered[81::2]


def professional_games(count):
    """Those from the first of every seven had a part in choosing thresholds."""
    games = (file for file in held_back_games()[3::7] if len(read_games(file)[0].moves) > 120)
    return [file for file, _ in zip(games, range(count), strict=False)]


def kept(path, work):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(work()))
    return json.loads(path.read_text())


class Referee:
    """KataGo's view of one game."""

    def __init__(self, katago, file, folder):
        self.katago, self.folder, self.game = katago, folder / file.stem, read_games(file)[0]

    def seen(self, move):
        def ask():
            query = position_query(step_array(self.game), self.game.size, self.game.area_komi)
            query |= {"analyzeTurns": [move], "maxVisits": VISITS, "includeOwnership": True}
            [(_, reply)] = self.katago.analyse([query])
            return {"lead": reply["rootInfo"]["scoreLead"], "ownership": reply["ownership"]}

        return kept(self.folder / f"{move}.json", ask)

    def shift(self, move, what):
        """How far the move takes the lead, or each point's ownership, from its player."""
        sign = 1 if self.game.moves[move - 1].color == BLACK else -1
        return sign * np.subtract(self.seen(move - 1)[what], self.seen(move)[what])

    def blunders(self, network):
        worst = kept(self.folder / "worst.json", lambda: self._screened(network))
        return [move for move in worst if self.shift(move, "lead") >= BLUNDER]

    def _screened(self, network):
        game, positions = self.game, replay(self.game)
        turns, signs = np.arange(len(positions)) % 8, black_sign(positions)
        leads = network.evaluate(positions, game.size, game.area_komi, turns).lead * signs
        search, losses = Search(network, game.size, game.area_komi, SCREENING_VISITS), {}
        for index in np.argsort(signs[:-1] * np.diff(leads))[:SCREENED].tolist():
            before, after = search.read_game(positions[index : index + 2], [PASS])
            losses[index + 1] = signs[index] * (before.lead - after.lead)
        worst = sorted(losses, key=losses.get, reverse=True)[:3]
        return [move for move in worst if losses[move] >= 0.75 * BLUNDER]

    def agrees_with_reason(self, mistake):
        """Whether the ownership moves the way that is said, and whether by enough: a group's
        chance by a third of what is said. Stones named beside ground must move that way."""
        shifts, group = self.shift(mistake["number"], "ownership"), mistake["group"]
        area, stones = (
            shifts[[from_gtp(name, self.game.size) for name in mistake[which]]]
            for which in ("area", "stones")
        )
        way = area.sum() > 0 and (stones.sum() > 0 or not len(stones))
        if not group:
            return way, way and area.sum() >= LEAST_SHIFT
        return way, stones.mean() / 2 >= abs(group["after"] - group["before"]) / 3


def share(label, answers):
    answers = list(answers)
    print(f"{label}: {sum(answers)} of {len(answers)}, {sum(answers) / max(len(answers), 1):.0%}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--amateur", type=int, default=45)
    parser.add_argument("--professional", type=int, default=30)
    parser.add_argument("--work", type=Path, default=ROOT / "training" / "review")
    parser.add_argument("--games", type=Path)
    options, flags = parser.parse_known_args()
    net = packaged_net("katago", B10)
    network, named, lesser, found, false = Network(net), [], [], [], []
    amateurs = sorted(options.games.glob("*.sgf")) if options.games else amateur_games()[1]

    def mistakes_in(file):
        path = options.work / "reviews" / f"{file.stem}.json"
        review = kept(path, lambda: run(KOSUMI, "analyze", "--json", file, *flags).objects()[0])
        return review["mistakes"]

    with KataGo("katago", net, cores()) as katago:
        for file in amateurs[: options.amateur]:
            referee, mistakes = Referee(katago, file, options.work), mistakes_in(file)
            for one in mistakes[:3]:
                has_reason = bool(one["group"] or one.get("area"))
                agrees = referee.agrees_with_reason(one) if has_reason else None
                named.append((one["loss"], referee.shift(one["number"], "lead"), agrees))
            if rest := mistakes[3:]:
                one = rest[len(rest) // 2]
                lesser.append(referee.shift(one["number"], "lead") >= one["loss"] / 2)
            heads = {one["number"] for one in mistakes}
            repeats = {move for one in mistakes for move in one.get("repeats", [])}
            found += [(move in heads, move in repeats) for move in referee.blunders(network)]
        for file in professional_games(options.professional):
            referee = Referee(katago, file, options.work)
            losses = ((one["loss"], one["number"]) for one in mistakes_in(file))
            false.append([referee.shift(move, "lead") < loss / 2 for loss, move in losses])

    share("The three biggest mistakes that b10 bears out", (b >= a / 2 for a, b, _ in named))
    share("The middle one of the others", lesser)
    print(f"Our loss over b10's, the median: {median(a / max(b, 0.1) for a, b, _ in named):.2f}")
    share("Those with a reason in Go terms", (agrees is not None for *_, agrees in named))
    reasons = [agrees for *_, agrees in named if agrees is not None]
    share("Reasons whose ownership b10 sees move that way", (way for way, _ in reasons))
    share("And by enough", (enough for _, enough in reasons))
    share("b10's three worst moves that are listed", map(any, found))
    share("Those that head a finding", (is_head for is_head, _ in found))
    accused, wrong = sum(map(len, false)), sum(map(sum, false))
    print(f"{len(false)} professional games: {accused} mistakes named, {wrong} of them false")


if __name__ == "__main__":
    main()
