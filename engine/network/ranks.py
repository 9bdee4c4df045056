"""A player's rank, as the network's rank planes show it."""

from kosumi.engine.records.game import Game
from kosumi.engine.records.header import read_rank

TOP_DAN = 9


def dans(game: Game) -> tuple[int, int]:
    """Black's and White's: a professional's dan, 0 for an amateur, and 9 where none is given."""
    return _dan(game.header.get("BR", "")), _dan(game.header.get("WR", ""))


def _dan(text: str) -> int:
    rank = read_rank(text)
    if rank.standing == "amateur":
        return 0
    return min(int(rank.name[:-1]), TOP_DAN) if rank.name else TOP_DAN
