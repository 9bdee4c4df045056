"""What the rules concluded about one game, gathered for the reports."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kosumi.app.go.analysis.commentary import commentary
from kosumi.app.go.analysis.facts import SearchedGame
from kosumi.app.go.analysis.groups import Group, groups_in
from kosumi.app.go.analysis.ruleset import Ruleset
from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.engine.points import COLOR_NAMES
from kosumi.engine.tree import TOP_MOVES
from kosumi.kernel import Proof, Result
from kosumi.kernel.inspect.rules import show_fact
from kosumi.kernel.inspect.runs import prove

DEFAULT_SYSTEM = "default"
_MISTAKES_WITH_A_HINT = 6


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
        """Those of the last position, and of each in which a history ends."""
        return groups_in(self.result, {len(self.moves), *(end for end, *_ in self.rows("history"))})

    def sentence(self, relation: str, *row: str | int | None) -> str:
        """What the rule that gives a fact says of it."""
        proof = self.proof(relation, *row)
        return proof.sentence or proof.fact if proof else ""

    @cached_property
    def mistakes(self) -> list[dict[str, Any]]:
        """The costliest first."""
        if not self.searched:
            return []
        harmed = {m: rest for m, _, *rest in self.rows("victim")}
        by_move = {m: (loss, better) for m, loss, better in self.rows("mistake")}
        return [
            {
                "number": m,
                "loss": round(loss, 2),
                "better": better,
                "reasons": [self.sentence("reason", m, *row) for row in self._of("reason", m)],
                "group": self._harmed_group(m, *harmed[m]) if m in harmed else None,
                "area": self._points("lost_point", m),
                "stones": self._points("named_stone", m),
                "punishment": [point for _, point in self._of("expected", m)],
                "better_line": [point for _, point in self._of("expected", m - 1)],
                "repeats": [number for (number,) in self._of("repeat", m)],
            }
            for m, (loss, better) in sorted(by_move.items(), key=lambda item: -item[1][0])
            if 1 <= m <= len(self.moves) and abs(loss) < float("inf")
        ]

    def _of(self, relation: str, move: int) -> list[Any]:
        return [row[1:] for row in self.rows(relation) if row[0] == move]

    @cached_property
    def unjudged(self) -> list[dict[str, Any]]:
        """The fights in which the search blames moves that the rules could not verify."""
        return [
            {
                "since": row[0],
                "until": row[1],
                "point": row[2],
                "text": self.sentence("unjudged", *row),
            }
            for row in self.rows("unjudged")
        ]

    @property
    def turning_point(self) -> int | None:
        named = {mistake["number"] for mistake in self.mistakes}
        return next((m for (m,) in self.rows("turning_point") if m in named), None)

    @property
    def engine(self) -> str | None:
        """What searched the game, in words."""
        facts = self.searched.facts if self.searched else {}
        return next((str(row[0]) for row in facts.get("engine", ())), None)

    def _with_hints(self) -> list[dict[str, Any]]:
        """The learned rules' reason for the better move, where it is their choice too."""
        from kosumi.learner.go.forecast import forecast

        def hint(m: int) -> dict[str, Any] | None:
            assert self.searched
            position, mover = self.searched.positions[m - 1], self.searched.moves[m - 1].color
            gains = forecast(position, mover, go=self.rules.program)
            tried = [move.point for move in self.searched.readings[m - 1].candidates]
            if (point := next((p for p in gains if p in tried), None)) != tried[0] or point is None:
                return None
            told = {"gain": round(gains[point], 2), "reason": gains.reason(point)}
            return {"point": self.searched.name(point), **told}

        return [
            one | {"suggestion": hint(one["number"]) if rank < _MISTAKES_WITH_A_HINT else None}
            for rank, one in enumerate(self.mistakes)
        ]

    def _points(self, relation: str, move: int) -> list[str]:
        assert self.searched
        return [self.searched.name(point) for (point,) in self._of(relation, move)]

    def _harmed_group(self, move: int, color: str, before: float, after: float) -> dict[str, Any]:
        chances = {"before": round(before, 3), "after": round(after, 3)}
        return {"color": color, "stones": self._points("lost_point", move), **chances}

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
            "mistakes": self._with_hints() if searched else None,
            "unjudged": self.unjudged,
            "turning_point": self.turning_point,
            "engine": self.engine,
            "overall": self.overall,
            "commentary": self.commentary,
        }
