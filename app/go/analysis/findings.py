"""A searched game as plain bytes, for a store to keep or a worker to send, and back again."""

import json
import zlib
from dataclasses import astuple

import numpy as np

from kosumi.app.go.analysis.facts import Facts, SearchedGame
from kosumi.app.go.analysis.ruleset import Budget
from kosumi.engine.records.game import Game
from kosumi.engine.replay import replay
from kosumi.engine.search import Candidate, Reading
from kosumi.ontology.games.store.analyses import Findings
from kosumi.ontology.games.store.columns import pack, unpack

_OWNERSHIP_STEPS = 100  # As fine as the rules are told.


def packed(searched: SearchedGame) -> Findings:
    """With every fact, also those that today's rules do not read."""
    rows = [(r.win_rate, r.lead, [*map(astuple, r.candidates)]) for r in searched.readings]
    head = json.dumps(rows, separators=(",", ":"), default=lambda number: number.item())
    ownership = np.rint(np.array([r.ownership for r in searched.readings]) * _OWNERSHIP_STEPS)
    readings = zlib.compress(head.encode() + b"\n" + ownership.astype(np.int8).tobytes())
    facts = {name: pack(rows) for name, rows in searched.facts.items()}
    engine = {"key": searched.key, "visits": searched.visits}
    return Findings(engine, searched.game.komi, len(searched.moves), readings, facts)


def unpacked(game: Game, findings: Findings) -> SearchedGame:
    head, _, data = zlib.decompress(findings.readings).partition(b"\n")
    rows = json.loads(head)
    ownership = np.frombuffer(data, np.int8).reshape(len(rows), -1) / _OWNERSHIP_STEPS
    readings = [
        Reading(win_rate, lead, owners, [Candidate(*fields) for fields in candidates])
        for (win_rate, lead, candidates), owners in zip(rows, ownership, strict=True)
    ]
    facts: Facts = {name: unpack(blob) for name, blob in findings.facts.items()}
    positions, engine = replay(game, findings.moves, findings.moves), findings.engine
    return SearchedGame(game, positions, readings, engine["key"], engine["visits"], facts)


def is_complete(findings: Findings, budget: Budget) -> bool:
    """False where an earlier release, or another budget, gave other facts than the rules expect."""
    spent = unpack(findings.facts["spent"]) if "spent" in findings.facts else []
    return dict(map(tuple, spent)) == budget._asdict()
