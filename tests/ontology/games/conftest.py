import random

import pytest

from kosumi.ontology.games.store.importing import add_entry, prepare
from kosumi.ontology.games.store.store import Store

_NAMES = ["Ann", "Bo Li", 'C_"x"\\ Jr.', "山田 太郎", "Service"]
_RANKS = ["9p", "3p", "5d", "6d ama", "4k", "", "Meijin"]


@pytest.fixture(scope="session")
def db(tmp_path_factory):
    """Games 1 to 3 are as written here, and 21 more are random."""
    chance = random.Random(1)
    headers = [
        "PB[Ann]BR[5d]PW[Bo Li]WR[9p]RE[B+R]DT[2009-02-10]EV[Spring Cup]KM[6.5]",
        "PB[Ann]BR[1p]PW[Bo Li]WR[9p]RE[B+2.5]DT[2015]KM[7]",
        "PB[Bo Li]BR[9p]PW[Cy]WR[3k]RE[B+R]DT[2009-03-01]",
    ]
    for day in range(1, 22):
        sides = [
            f"P{c}[{_escaped(chance.choice(_NAMES))}]{c}R[{chance.choice(_RANKS)}]" for c in "BW"
        ]
        result = chance.choice(["B+R", "W+R", "W+0.5", "Draw", ""])
        headers.append(f"{''.join(sides)}RE[{result}]DT[{1990 + day}-01-{day:02}]EV[Cup {day % 3}]")
    path = tmp_path_factory.mktemp("store") / "games.db"
    with Store(path, create=True) as store:
        for n, header in enumerate(headers):
            moves = f";B[{'ee' if n < 2 else 'gc'}];W[c{'abcdefghi'[n % 9]}];B[]"
            add_entry(store, prepare(f"{n}.sgf", f"(;CA[UTF-8]SZ[9]{header}{moves})".encode()))
    return path


def _escaped(text):
    return text.replace("\\", "\\\\")
