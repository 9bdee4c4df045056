"""One game being played: who sits where, its moves, and what each listener is told of it."""

import hashlib
import json
import time
from itertools import takewhile

from kosumi.app.go.play.clock import Clock
from kosumi.app.go.play.state import GameState, fixed_handicap
from kosumi.app.studio.boards import play_line, stones_of
from kosumi.app.studio.database import Row
from kosumi.app.studio.phrasebook import Line, names_moves
from kosumi.engine.points import BLACK, COLOR_NAMES, WHITE, from_gtp, gtp
from kosumi.engine.tree import TOP_MOVES

PLAYING, SCORING, OVER = "playing", "scoring", "over"
_ENGINES = {"builtin": "Kosumi", "mogo": "MoGo", "katago": "KataGo"}
_PRIVATE = ("removed", "plays_out")  # Of the setup.
_CURVES = ("win_rate", "score_lead", "simulations", "situation")


def board_of(setup: Row, points: list[str]) -> GameState:
    state = GameState(setup["size"], setup["komi"])
    if setup["handicap"]:
        state.place_handicap(fixed_handicap(state.size, setup["handicap"]))
    return play_line(state, points)


class Match:
    """A seat with no user is the engine's. advice[m] is of the position after move m.

    `ending` has the stones held to be `dead`, the colours that have `accepted` that, and once the
    game is over the coach's closing `lines`.
    """

    def __init__(self, row: Row, positions: list[Row]) -> None:
        self.id: int = row["id"]
        self.seats: dict[str, int | None] = {"B": row["black"], "W": row["white"]}
        self.names: dict[str, str | None] = {"B": row["black_name"], "W": row["white_name"]}
        self.host: int = row["user"]
        self.shared = bool(row["shared"])
        self.setup: Row = json.loads(row["setup"])
        self.result: str | None = row["result"]
        self.ending: Row | None = json.loads(row["ending"] or "null")
        self.points: list[str] = [position["point"] for position in positions[1:]]
        self.seconds: list[float] = [position["seconds"] for position in positions[1:]]
        self.turn_began = time.monotonic()  # A restart gives the running turn its time back.
        self.take_back_for: str | None = None
        kept = takewhile(bool, (position["advice"] for position in positions))
        self.advice: list[Row] = [*map(json.loads, kept)]
        self.state = board_of(self.setup, self.points)
        self.trouble: str | None = None
        self.take_backs = 0
        self.last_told: Row | None = None
        self._board: Row | None = None

    @property
    def members(self) -> set[int]:
        return {self.host, *filter(None, self.seats.values())}

    @property
    def stage(self) -> str:
        return OVER if self.result else SCORING if self.state.is_over else PLAYING

    @property
    def to_play(self) -> str:
        return COLOR_NAMES[self.state.to_play]

    @property
    def has_engine(self) -> bool:
        return None in self.names.values()

    @property
    def is_timed(self) -> bool:
        """Only a person's clock runs, and only once each side has made a move."""
        is_running = self.stage == PLAYING and len(self.points) >= len(self.seats)
        return bool(self.setup.get("clock") and is_running and self.seats[self.to_play])

    def clock(self, color: str) -> Clock:
        """As it stood after the colour's last move."""
        main, period, periods = (self.setup["clock"][key] for key in ("main", "period", "periods"))
        clock = Clock(main, period, 1, periods - 1) if period else Clock(main)
        for (mover, _), seconds in zip(self.state.moves, self.seconds, strict=True):
            if COLOR_NAMES[mover] == color:
                clock.spend(seconds)
        return clock

    def seconds_left(self) -> float:
        return self.clock(self.to_play).most_for_a_move - (time.monotonic() - self.turn_began)

    def last_move_of(self, colors: str) -> int:
        moves = enumerate(self.state.moves, 1)
        return max((number for number, (c, _) in moves if COLOR_NAMES[c] in colors), default=0)

    def colors_of(self, user: int) -> str:
        return "".join(color for color, seated in self.seats.items() if seated == user)

    def is_advised(self, user: int) -> bool:
        """Watchers always are, and everyone once the game is over."""
        colors = set(self.colors_of(user))
        return not colors or bool(self.result or colors & set(self.setup["advised"]))

    def hears(self, user: int, said: Line) -> bool:
        """A player hears what is said to all or to them, and no moves unless advised."""
        colors = self.colors_of(user)
        is_for_another = colors and said["color"] not in colors and not self.result
        return not is_for_another and (self.is_advised(user) or not names_moves(said))

    def checked(self, name: str) -> str:
        """The point in its usual spelling, if it may be played."""
        _, point = play_line(self.state, [name]).moves[-1]
        self.state.undo()
        return gtp(point, self.state.size)

    def play(self, name: str, seconds: float) -> None:
        play_line(self.state, [name])
        self.points.append(name)
        self.seconds.append(seconds)
        self._begin_turn()

    def keep_moves(self, count: int) -> None:
        while len(self.points) > count:
            self.state.undo()
            self.points.pop()
        del self.advice[count + 1 :], self.seconds[count:]
        self.ending = None
        self._begin_turn()

    def _begin_turn(self) -> None:
        self._board, self.take_back_for, self.turn_began = None, None, time.monotonic()

    def dead(self) -> list[int]:
        return [from_gtp(name, self.state.size) for name in (self.ending or {}).get("dead", ())]

    def disputed(self, dead: list[int] | None = None) -> list[int]:
        """The stones on which an engine in the game disagrees with these marks, or the present."""
        dead = self.dead() if dead is None else dead
        is_counted = self.has_engine and len(self.advice) > len(self.points)
        if not is_counted or (self.setup.get("plays_out") and not dead):
            return []
        return sorted({*dead} ^ {*self.advice[-1]["dead"]})

    def question(self, number: int) -> Row:
        """What a worker needs to assess the position after this move."""
        return {
            "setup": self.setup,
            "points": self.points[:number],
            "advice": self.advice[:number],
            "people": [color for color, user in self.seats.items() if user],
        }

    def record(self, result: str) -> Row:
        """The game as a row of the library."""
        black, white = (self.names[c] or _ENGINES[self.setup["engine"]] for c in "BW")
        row = {"black": black, "white": white, "result": result, "date": time.strftime("%Y-%m-%d")}
        header = dict(zip(("PB", "PW", "RE", "DT"), row.values(), strict=True))
        return row | {
            "file": f"studio-{self.id}.sgf",
            "event": "",
            "size": self.state.size,
            "moves": len(self.points),
            "match": self.id,
            "digest": hashlib.sha256(f"match {self.id}".encode()).hexdigest(),
            "sgf": self.state.sgf(header).decode(),
        }

    def move_event(self) -> Row:
        return {"type": "move", "match": self.id} | self._move(len(self.points)) | self._position()

    def advice_event(self, is_advised: bool, number: int, advice: Row, is_final: bool) -> Row:
        top = advice["top"][:TOP_MOVES] if is_advised else []
        curves = {name: advice[name] for name in _CURVES}
        about = {"type": "advice", "match": self.id, "number": number, "is_final": is_final}
        return about | curves | {"top": top}

    def state_event(self, user: int) -> Row:
        moves = [self._move(number) for number in range(1, len(self.points) + 1)]
        for move, advice in zip(moves, self.advice[1:], strict=False):
            move |= {name: advice[name] for name in _CURVES}
        is_advised, latest = self.is_advised(user), len(self.advice) - 1
        advised = self.advice and self.advice_event(is_advised, latest, self.advice[-1], True)
        return {
            "type": "state",
            "match": self.id,
            "clock": None,
            **{key: value for key, value in self.setup.items() if key not in _PRIVATE},
            "black": self.names["B"],
            "white": self.names["W"],
            "you": self.colors_of(user),
            "is_host": user == self.host,
            "shared": self.shared,
            "moves": moves,
            **self._position(),
            "advice": advised or None,
            "count": self._count(),
            "result": self.result,
            "trouble": self.trouble,
        }

    def _move(self, number: int) -> Row:
        color = COLOR_NAMES[self.state.moves[number - 1][0]]
        return {"number": number, "color": color, "point": self.points[number - 1]}

    def _position(self) -> Row:
        """Kept, since counting the captures replays the game."""
        if self._board is None:
            taken = self.state.captures
            self._board = {
                "stones": stones_of(self.state),
                "to_play": self.to_play,
                "captures": {"B": taken[BLACK], "W": taken[WHITE]},
            }
        clocks = {c: self._time(c) for c in self.names if self.names[c] and self.setup.get("clock")}
        asking = None if self.result else self.take_back_for
        return self._board | {"stage": self.stage, "clocks": clocks, "take_back_for": asking}

    def _time(self, color: str) -> Row:
        is_running = self.is_timed and color == self.to_play
        seconds = self.seconds_left() if is_running else self.clock(color).most_for_a_move
        has_fallen = (self.result or "").endswith("+T") and color == self.to_play
        periods = self.clock(color).spare + 1 if self.setup["clock"]["period"] else 0
        return {"seconds": 0 if has_fallen else seconds, "periods": periods, "runs": is_running}

    def _count(self) -> Row | None:
        if not self.ending or "dead" not in self.ending:
            return None
        state, dead = self.state, self.dead()
        owners = state.owners(dead)
        areas = {}
        for color in (BLACK, WHITE):
            stones = int(((owners == color) & (state.stones == color)).sum())
            territory = int((owners == color).sum()) - stones
            areas[COLOR_NAMES[color]] = {"stones": stones, "territory": territory}
        return {
            "dead": self.ending["dead"],
            "accepted": self.ending["accepted"],
            "disputed": [] if self.result else [gtp(p, state.size) for p in self.disputed()],
            "owners": "".join(map(str, owners.tolist())),
            "areas": areas,
            "handicap_points": state.area_komi - state.komi,
            "result": state.result(dead),
        }
