"""A searched game as plain bytes, for a store to keep or a worker to send, and back again."""

import json
import zlib
from dataclasses import astuple

import numpy as np

from kosumi.app.go.analysis.facts import SearchedGame, game_facts
from kosumi.engine.search import Candidate, Reading
from kosumi.ontology.games.store.analyses import Findings
from kosumi.ontology.games.store.columns import pack

_OWNERSHIP_STEPS = 100  # As fine as the rules are told.


def findings_of(searched: SearchedGame, engine_key: str, threads: int | None = None) -> Findings:
    """With every fact, also those that today's rules do not read."""
    facts = {name: pack(rows) for name, rows in game_facts(searched, threads).items()}
    engine = {"key": engine_key, "visits": searched.visits}
    readings = _pack_readings(searched.readings)
    return Findings(engine, searched.game.komi, len(searched.moves), readings, facts)


def unpack_readings(blob: bytes) -> list[Reading]:
    head, _, data = zlib.decompress(blob).partition(b"\n")
    rows = json.loads(head)
    ownership = np.frombuffer(data, np.int8).reshape(len(rows), -1) / _OWNERSHIP_STEPS
    return [
        Reading(win_rate, lead, owners, [Candidate(*fields) for fields in candidates])
        for (win_rate, lead, candidates), owners in zip(rows, ownership, strict=True)
    ]


def _pack_readings(readings: list[Reading]) -> bytes:
    rows = [(r.win_rate, r.lead, [*map(astuple, r.candidates)]) for r in readings]
    head = json.dumps(rows, separators=(",", ":"), default=lambda number: number.item())
    ownership = np.rint(np.array([r.ownership for r in readings]) * _OWNERSHIP_STEPS)
    return zlib.compress(head.encode() + b"\n" + ownership.astype(np.int8).tobytes())
