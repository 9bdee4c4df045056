import numpy as np
import pytest
from support import SAMPLE, SMALL_GAME, json_lines

from kosumi.base.errors import KosumiError
from kosumi.engine.network import marks, weights
from kosumi.engine.network.ranks import dans
from kosumi.engine.network.runtime import Network
from kosumi.engine.points import from_gtp, gtp
from kosumi.engine.records.game import parse_games, read_games
from kosumi.engine.replay import replay

LADDER = "AW[dp]AB[cp][dq][do][eq]"  # White runs to the upper right.


def laddered(setup):
    position = replay(parse_games(f"(;SZ[19]{setup})".encode())[0])
    return {gtp(p, 19) for p in np.flatnonzero(marks.marks_of(position, 19)[0] & marks.LADDER)}


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        (f"{LADDER}PL[W]", {"D4"}),
        (f"{LADDER}AW[pd]PL[W]", set()),
        (f"{LADDER}AW[pp]PL[W]", {"D4"}),
        ("AW[dp]AB[cp][dq][eq]PL[B]", {"D4", "D5"}),
        ("AW[dp]AB[cp][dq][eq]PL[W]", {"D4"}),
        ("AW[dp]AB[cp][dq]PL[B]", set()),
        # The stone in atari can take one of those around it, which cannot run either.
        (f"{LADDER}AW[bp][co]PL[W]", set()),
    ],
)
def test_ladders(setup, expected):
    assert laddered(setup) - {"C4"} == expected


def test_the_shipped_network_sees_the_same_under_every_symmetry():
    [game] = read_games(SAMPLE)
    copies = np.repeat(replay(game)[120:121], 8, axis=0)
    outputs = Network().evaluate(copies, game.size, 7.5, np.arange(8))
    owners = outputs.ownership
    assert len(set(outputs.lead.tolist())) == 8
    assert abs(owners - owners.mean(0)).mean() < 0.1 < abs(owners).mean()
    assert (outputs.policy[:, :-1][:, copies[0, :361] != 0] < -1000).all()


@pytest.mark.parametrize(
    ("header", "expected"),
    [("BR[3p]WR[9p, Meijin]", (3, 9)), ("BR[6d ama]WR[12k]", (0, 0)), ("WR[五段]", (9, 5))],
)
def test_ranks(header, expected):
    assert dans(parse_games(f"(;{header})".encode())[0]) == expected


def test_predict_gives_the_next_moves_and_heeds_the_ranks(kosumi, tmp_path):
    def predicted(ranks):
        (tmp_path / "game.sgf").write_text(SMALL_GAME.replace("PB", f"{ranks}PB"))
        return json_lines(kosumi("predict", tmp_path / "game.sgf", "--json"), "predict")[0]

    unranked = predicted("")
    assert [line[0] for line in unranked["ahead"]] == [top[0] for top in unranked["top"]]
    assert {len(set(line)) for line in unranked["ahead"]} == {3}
    assert predicted("BR[9p]WR[9p]") == unranked != predicted("BR[3k]WR[3k]")


def test_over_all_symmetries_a_mirrored_game_is_predicted_as_its_mirror_image(kosumi, tmp_path):
    def predicted(columns, symmetries):
        """The likeliest points before each move but the first, by the unmirrored columns."""
        moves = zip("BW" * 6, (2, 5, 6, 2, 3, 1, 6, 7, 4, 4, 1, 5), "dgdffeggcgcb", strict=True)
        nodes = "".join(f";{color}[{columns[x]}{y}]" for color, x, y in moves)
        (tmp_path / "game.sgf").write_text(f"(;SZ[9]{nodes})")
        command = ("predict", tmp_path / "game.sgf", "--json", "--symmetries", symmetries)
        [game] = json_lines(kosumi(*command), "predict")
        points = [[from_gtp(name, 9) for name in top] for top in game["top"][1:]]
        return [[(point // 9, columns[point % 9]) for point in top] for top in points]

    assert predicted("abcdefghi", 8) == predicted("ihgfedcba", 8)
    assert predicted("abcdefghi", 1) != predicted("ihgfedcba", 1)


@pytest.mark.parametrize("fault", ["text", "cut short", "newer", "misshapen", "not a number"])
def test_a_file_that_is_not_weights_is_refused(tmp_path, fault):
    shipped, path = weights.weights_path(None), tmp_path / "net.npz"
    with np.load(shipped) as file:
        arrays = dict(file)
    changes = {
        "newer": {"format": 99},
        "misshapen": {"stem.bias": np.zeros(3)},
        "not a number": {"stem.bias": arrays["stem.bias"] * np.nan},
    }
    np.savez(path, **arrays | changes.get(fault, {}))
    if fault not in changes:
        path.write_bytes(b"words" if fault == "text" else shipped.read_bytes()[:9999])
    with pytest.raises(KosumiError, match="not Kosumi weights"):
        Network(path)


def test_an_unknown_device_is_refused(kosumi, monkeypatch):
    monkeypatch.setenv("KOSUMI_DEVICE", "abacus")
    assert "choose cpu or cuda" in kosumi("predict", SAMPLE, status=1).stderr
