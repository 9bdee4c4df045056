from collections import Counter

import pytest
from random_games import TURNS, from_gtp, random_moves, record, turned, write_games
from sgfmill import boards, sgf
from support import json_lines

CORNERS = [(0, 0), (0, 18), (18, 0), (18, 18)]
NEAR = [turned(point, turn, 19) for point in [(3, 3), (2, 3), (2, 5), (2, 2)] for turn in TURNS]


def published_sequences(moves):
    """Phase 1 as the paper tells it, one move at a time."""
    board, corners, settled, others = boards.Board(19), [[] for _ in CORNERS], set(), 0
    for color, point in moves:
        is_ko = board.play(*point, color)
        reached = []
        for i, played in enumerate(corners):
            stones = [stone for _, stone in played] or [CORNERS[i]]
            distance = min(max(abs(r - point[0]), abs(c - point[1])) for r, c in stones)
            if distance <= (5 if len(played) < 6 else 3 if len(played) < 10 else 2):
                reached.append((distance, i))
        nearest = [i for distance, i in reached if distance == min(reached)[0]]
        if len(nearest) == 1 and nearest[0] not in settled:
            corners[nearest[0]].append((color, point))
            if is_ko or len(corners[nearest[0]]) == 20:
                settled.add(nearest[0])
        elif (others := others + 1) == 50:
            break
    for (top, left), played in zip(CORNERS, corners, strict=True):
        offsets = [(abs(row - top), abs(column - left)) for _, (row, column) in played]
        mirror = next((inward > down for down, inward in offsets if down != inward), False)
        line = []
        for i, offset in enumerate(offsets):
            down, inward = offset[::-1] if mirror else offset
            line += ["tenuki"] * (i > 0 and played[i][0] == played[i - 1][0])
            line.append(f"{'ABCDEFGHJKLMNOPQRST'[18 - inward]}{19 - down}")
        yield line


def mined(kosumi, tmp_path, *arguments):
    """What is printed, and each line of the SGF with its count, as sgfmill reads it."""
    out = tmp_path / "joseki.sgf"
    [summary] = json_lines(kosumi("joseki", *arguments, "-o", out, "--json"), "joseki")
    counts, pending = {}, [((), sgf.Sgf_game.from_bytes(out.read_bytes()).get_root())]
    while pending:
        line, node = pending.pop()
        order = [int(child.get("C").split()[1]) for child in node]
        assert order == sorted(order, reverse=True)
        for child, count in zip(node, order, strict=True):
            color, point = child.get_move()
            assert color == "bw"[len(line) % 2]
            name = f"{'ABCDEFGHJKLMNOPQRST'[point[1]]}{point[0] + 1}" if point else "tenuki"
            counts[*line, name] = count
            pending.append(((*line, name), child))
    assert summary["moves"] == len(counts)
    assert summary["variations"] == len(counts.keys() - {line[:-1] for line in counts})
    assert summary["branches"] == out.read_text().count("(") - 1
    return summary, counts


@pytest.mark.parametrize("least", [1, 4])
def test_the_tree_is_that_of_the_published_method(kosumi, tmp_path, least):
    games = [random_moves(seed, 19, 150, NEAR) for seed in range(25)]
    lines = [line for moves in games for line in published_sequences(moves)]
    counts = Counter(tuple(line[:end]) for line in lines for end in range(1, len(line) + 1))
    kept = {line: count for line, count in counts.items() if count >= least}
    leading_on = {line[:-1] for line in kept}
    expected = {line: n for line, n in kept.items() if line[-1] != "tenuki" or line in leading_on}
    folder = write_games(tmp_path / "in", (record(moves, 19) for moves in games))
    kosumi("games", "import", folder, "--db", tmp_path / "games.db")
    assert len(expected) > 10
    for source in (folder, tmp_path / "games.db"):
        assert mined(kosumi, tmp_path, source, "--min-count", least)[1] == expected


def test_corners_mirrors_and_colours_merge(kosumi, tmp_path):
    lines = [from_gtp("Q16 R14 O17"), from_gtp("K10 Q16 R14 O17")]
    folder = write_games(tmp_path / "in", (record(m, 19, "", t) for m in lines for t in TURNS))
    summary, counts = mined(kosumi, tmp_path, folder)
    assert summary == {"games": 16, "variations": 1, "moves": 3, "branches": 0}
    assert counts["Q16", "R14", "O17"] == 16


@pytest.mark.parametrize(
    ("line", "options", "last"),
    [
        ("T18 S18 S19 R19 A1 T19 R17", [], "T19"),  # A ko settles the corner.
        ("Q16 R14 O17", ["--max-length", 2], "R14"),
        ("Q16 R14 R9", [], "R9"),
        ("Q16 R14 R9", ["--reach", "5,4", "--narrow-at", "2"], "R14"),
        ("Q16 K10 R14", ["--midgame", 1], "Q16"),
    ],
)
def test_where_a_sequence_ends(kosumi, tmp_path, line, options, last):
    folder = write_games(tmp_path / "in", [record(from_gtp(line), 19)])
    counts = mined(kosumi, tmp_path, folder, "--min-count", 1, *options)[1]
    assert max(counts, key=len)[-1] == last


def test_periods_show_what_rose_and_fell(kosumi, tmp_path):
    games = [("Q16 R14", 1950)] * 9 + [("Q16 R17", 1950), ("Q16 R14", 2018)]
    games += [("Q16 R17", 2018)] * 4
    records = (record(from_gtp(line), 19, f"DT[{year}]") for line, year in games)
    periods = ("--period", "1900s", "--period", "2016..", "--min-count", 1)
    summary, _ = mined(kosumi, tmp_path, write_games(tmp_path / "in", records), *periods)
    assert summary["rose"] == [{"line": ["Q16", "R17"], "counts": [1, 4], "shares": [0.1, 0.8]}]
    assert summary["fell"] == [{"line": ["Q16", "R14"], "counts": [9, 1], "shares": [0.9, 0.2]}]
    assert [period["games"] for period in summary["periods"]] == [10, 5]
    assert "Count: 9]" in (tmp_path / "joseki-1900s.sgf").read_text()


def test_with_no_full_size_game_nothing_is_written(kosumi, tmp_path):
    folder = write_games(tmp_path / "in", [record(random_moves(0))])
    assert "no 19x19 game" in kosumi("joseki", folder, "-o", tmp_path / "j.sgf", status=1).stderr
    assert not (tmp_path / "j.sgf").exists()
