"""What the rules concluded about one game, gathered for the reports."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kosumi.app.go.analysis.commentary import commentary
from kosumi.app.go.analysis.facts import SearchedGame
from kosumi.app.go.analysis.groups import Group, groups_in
from kosumi.app.go.analysis.ruleset import Ruleset
from kosumi.app.go.analysis.suggestions import suggestion
from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.engine.points import COLOR_NAMES
from kosumi.engine.tree import TOP_MOVES
from kosumi.kernel import Proof, Result
from kosumi.kernel.inspect.rules import show_fact
from kosumi.kernel.inspect.runs import prove

DEFAULT_SYSTEM = "default"
_MISTAKES_WITH_A_SUGGESTION = 6


@dataclass(frozen=True)
class Review:
    """`searched` is None for a recorded log, which has no board."""

    file: str
    rules: Ruleset
    result: Result
    searched: SearchedGame | None = None

    def rows(self, relation: str) -> list[Any]:
        return self.result[relation]

    def proof(self, relation: str, *row: str | int | None) -> Proof | None:
        """The proof of a fact that matches, where None matches anything."""
        return prove(self.result, relation, row)

    def situations(self, system: str) -> dict[int, str]:
        return {m: name for whose, m, name in self.rows("situation") if whose == system}

    @cached_property
    def overall(self) -> dict[str, Any]:
        verdicts = self.rows("overall") or [("U", "UncertainSituation")]
        methods = self.rows("method")
        if len(verdicts) > 1:
            both = " and ".join(show_fact("overall", row) for row in verdicts[:2])
            raise error(
                Code.INCOMPLETE_RULESET,
                str(self.rules.main),
                f"for {self.file} the rules give both {both}",
            )
        for side in [verdicts[0][0], *(side for _, side in methods)]:
            if side not in ("B", "W", "U"):
                cause = f'the rules say that a game favours "{side}", not "B", "W" or "U"'
                raise error(Code.INCOMPLETE_RULESET, str(self.rules.main), cause)
        favours, situation = verdicts[0]
        return {
            "favours": favours,
            "situation": situation,
            "methods": {DEFAULT_SYSTEM: favours, **dict(methods)},
        }

    @property
    def final_outlook(self) -> tuple[float, float | None] | None:
        """The win rate and lead on which the overall verdict rests."""
        rows = self.rows("final_outlook")
        return (rows[0][0], rows[0][1] if self.searched else None) if rows else None

    @cached_property
    def moves(self) -> list[dict[str, Any]]:
        rates, leads, points, simulations = (
            dict(self.rows(name)) for name in ("win_rate", "score_lead", "played", "simulations")
        )
        situations = self.situations(DEFAULT_SYSTEM)
        return [
            {
                "number": m,
                "color": color,
                "point": points.get(m),
                "win_rate": rates.get(m),
                "score_lead": leads.get(m),
                "simulations": simulations.get(m),
                "top": self.top_moves(m - 1),
                "situation": situations.get(m),
            }
            for m, color in self.rows("move")
        ]

    def top_moves(self, position: int) -> list[dict[str, Any]] | None:
        if not self.searched:
            return None
        return [
            {
                "point": self.searched.name(c.point),
                "simulations": c.simulations,
                "win_rate": round(c.win_rate, 4),
                "score_lead": round(c.lead, 2),
            }
            for c in self.searched.readings[position].candidates[:TOP_MOVES]
        ]

    @cached_property
    def groups(self) -> dict[int, list[Group]]:
        """Those of the last position, and of each that a mistake or a history tells of."""
        told = [m - 1 for m, *_ in self.rows("victim")] + [end for end, *_ in self.rows("history")]
        return groups_in(self.result, {len(self.moves), *told})

    @cached_property
    def mistakes(self) -> list[dict[str, Any]]:
        """The costliest first, and the first few with the learned rules' suggestion."""
        asked = self.plain_mistakes[:_MISTAKES_WITH_A_SUGGESTION]
        hints = {
            m["number"]: self.searched and suggestion(self.searched, m["number"]) for m in asked
        }
        return [one | {"suggestion": hints.get(one["number"])} for one in self.plain_mistakes]

    @cached_property
    def plain_mistakes(self) -> list[dict[str, Any]]:
        """Without the suggestions, whose rules take a while to load."""
        reasons: dict[int, list[str]] = {}
        for row in self.rows("reason"):
            if proof := self.proof("reason", *row):
                reasons.setdefault(row[0], []).append(proof.sentence or proof.fact)
        by_move = {m: (loss, better) for m, loss, better in self.rows("mistake")}
        harmed = {m: rest for m, *rest in self.rows("victim")}
        return [
            {
                "number": m,
                "loss": round(loss, 2),
                "better": better,
                "reasons": reasons.get(m, []),
                "group": self._harmed_group(m, *harmed[m]) if m in harmed else None,
            }
            for m, (loss, better) in sorted(by_move.items(), key=lambda item: -item[1][0])
            if 1 <= m <= len(self.moves) and abs(loss) < float("inf")
        ]

    def _harmed_group(
        self, move: int, number: int, color: str, before: float, after: float
    ) -> dict[str, Any]:
        stones = self._stone_names(move - 1, number)
        return {
            "color": color,
            "stones": stones,
            "before": round(before, 3),
            "after": round(after, 3),
        }

    def _stone_names(self, position: int, number: int) -> list[str]:
        assert self.searched
        stones = (p for g in self.groups[position] if g.number == number for p in g.stones)
        return [*map(self.searched.name, stones)]

    @cached_property
    def histories(self) -> list[dict[str, Any]]:
        """The notable groups, the largest first, each with its degree after every move."""
        if not self.searched:
            return []
        degrees: dict[tuple[int, int], dict[int, float]] = {}
        for end, group, m, degree in self.rows("history"):
            degrees.setdefault((end, group), {})[m] = round(degree, 2)
        fates = {(end, group): (what, m) for end, group, what, m in self.rows("fate")}
        histories = [
            {
                "color": COLOR_NAMES[self.searched.positions[end, group]],
                "stones": self._stone_names(end, group),
                "since": min(along),
                "until": end,
                "degrees": [*along.values()],
                "fate": fates.get((end, group), (None,))[0],
                "fate_move": fates.get((end, group), (None,))[-1],
            }
            for (end, group), along in degrees.items()
        ]
        return sorted(histories, key=lambda history: -len(history["stones"]))

    @cached_property
    def commentary(self) -> str:
        figures = self.rows("extreme"), self.rows("summary")
        return commentary(self.rules.words, *figures, self.overall["favours"])

    @cached_property
    def info(self) -> dict[str, Any]:
        if self.searched:
            return self.searched.game.info()
        unknown = dict.fromkeys(("size", "black", "white", "komi", "result"))
        return {"file": self.file, **unknown, "moves": len(self.moves)}

    def to_json(self) -> dict[str, Any]:
        searched = self.searched
        groups = searched and [
            {
                "color": group.color,
                "stones": [searched.name(point) for point in group.stones],
                "degree": group.degree,
                "importance": group.importance,
            }
            for group in self.groups[len(self.moves)]
        ]
        evaluation = dict(self.rows("evaluation")).get(len(self.moves))
        return {
            "game": self.info,
            "moves": self.moves,
            "groups": groups,
            "evaluation": round(evaluation, 2) if searched and evaluation is not None else None,
            "histories": self.histories if searched else None,
            "mistakes": self.mistakes if searched else None,
            "overall": self.overall,
            "commentary": self.commentary,
        }
