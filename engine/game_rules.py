"""The rules that a game of Go is played under: the count, handicap stones, suicide and ko.

Every command takes them from here, so that all give one result for one game.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from kosumi.engine.points import BLACK, PASS, WHITE

SIMPLE, POSITIONAL, SITUATIONAL = "simple", "positional", "situational"


class GameRules(NamedTuple):
    """`name` is for SGF's `RU`, and `katago_name` for `kata-set-rules`.

    In a count by area White is paid a point for each handicap stone but the first `free_stones`,
    or for none if that is None. `ko` says which repetitions are illegal: retaking a ko at once, any
    earlier position, or one that had the same player to move.
    """

    name: str
    katago_name: str
    by_area: bool
    free_stones: int | None
    allows_suicide: bool
    ko: str

    def handicap_points(self, stones: int) -> int:
        """What White gets in a count by area. Under territory rules the stones count for nothing,
        which comes to a point for each."""
        free = self.free_stones if self.by_area else 0
        return 0 if free is None else max(stones - free, 0)

    def area_komi(self, komi: float, stones: int) -> float:
        """The komi at which a count by area gives these rules' result, as nearly as any does.

        Territory does not credit the last move, which falls to the first player in half of all
        games: to Black, or after a handicap to White.
        """
        last_move = 0 if self.by_area else -0.5 if stones else 0.5
        return komi + self.handicap_points(stones) + last_move


CHINESE = GameRules("Chinese", "chinese-kgs", True, 0, False, POSITIONAL)
JAPANESE = GameRules("Japanese", "japanese", False, None, False, SIMPLE)
_SPELLINGS = {
    r"japan|\bjpn?\b|日本|\bterritory": JAPANESE,
    r"korea|\bkr\b|[韓韩][国國]|한국": JAPANESE._replace(name="Korean", katago_name="korean"),
    r"\b[ab]ga\b|americ|british|french": GameRules("AGA", "aga", True, 1, False, SITUATIONAL),
    r"\bnz\b|zealand": GameRules("NZ", "new-zealand", True, None, True, SITUATIONAL),
    r"tromp|\btt\b": GameRules("Tromp-Taylor", "tromp-taylor", True, None, True, POSITIONAL),
    r"\bing\b|\bgoe\b|[应應]氏": GameRules(
        "GOE", "koPOSITIONALscoreAREAtaxNONEsui1whbN", True, 0, True, POSITIONAL
    ),
    r"chin|\bcn\b|中[国國]|\barea": CHINESE,
}
NAMES = "chinese, japanese, korean, aga, new-zealand, tromp-taylor or ing"
# As KataGo spells out rules that have no name.
_SPELT_OUT = re.compile(
    r"ko(simple|positional|situational)score(area|territory)(?:tax[a-z]+?)?sui([01])"
    r"(?:button[01])?(?:whb(n-1|n|0))?"
)


def rules_named(name: str) -> GameRules | None:
    """The rules that a record's `RU` or a GTP command means, if they are known."""
    text = name.lower().replace("_", " ")
    if found := _SPELT_OUT.match(text):
        free = {"n": 0, "n-1": 1}.get(found[4])
        return GameRules(name, name, found[2] == "area", free, found[3] == "1", found[1])
    return next((rules for spelt, rules in _SPELLINGS.items() if re.search(spelt, text)), None)


def handicap_stones(steps: Iterable[Sequence[Any]]) -> int:
    """How many stones Black was given, in a game whose steps start (is a move, colour, point).

    They may be set up, or played in a row. If White's first stone is set up too, or White goes on
    to play a second at once (which is how GTP sets one up), it is a position and has no handicap.
    """
    rest = iter(steps)
    given: set[int] = set()
    for is_move, color, point, *_ in rest:
        if color == WHITE:
            if not is_move or next(rest, (True, BLACK))[1] == WHITE:
                return 0
            break
        given = given | {point} if color == BLACK else given - {point}
    count = len(given - {PASS})
    return count if count > 1 else 0


def star_points(size: int, count: int) -> list[int]:
    """Where GTP puts this many handicap stones, up to nine."""
    near = 3 if size >= 13 else 2
    far, middle = size - 1 - near, size // 2
    points = [(far, near), (near, far), (near, near), (far, far)]
    points += [(middle, near), (middle, far), (far, middle), (near, middle)]
    if count > 4 and count % 2:
        points[count - 1 :] = [(middle, middle)]
    return [row * size + column for row, column in points[:count]] if size >= 7 else []
