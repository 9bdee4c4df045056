"""`life` and `solve`, as a user runs them."""

import xml.etree.ElementTree as ElementTree

import pytest
from boards import as_sgf
from sgfmill import sgf
from support import SMALL_GAME, copy_of_rules, json_lines

# Black holds the left and White the right. The white stone at B5 is dead.
FINISHED = " ".join(["...XO...."] * 4 + [".O.XO...."] + ["...XO...."] * 4)
THREE_IN_A_ROW = "...XO XXXXO OOOOO"


@pytest.fixture
def record(tmp_path):
    def write(picture, more=""):
        (tmp_path / "game.sgf").write_text(as_sgf(picture, more=more))
        return tmp_path / "game.sgf"

    return write


@pytest.fixture
def solve(kosumi):
    return lambda *arguments: json_lines(kosumi("solve", *arguments, "--json"), "solve")[0]


@pytest.mark.parametrize("flags", [[], ["--no-network"]])
def test_dead_stones_and_both_scores(kosumi, record, flags):
    [life] = json_lines(kosumi("life", record(FINISHED, "KM[6.5]"), "--json", *flags), "life")
    assert life["dead"] == ["B5"]
    assert life["score"] == {"area": 36 - 45 - 6.5, "territory": 27 + 1 - 36 - 6.5}
    assert [group["degree"] > 0.9 for group in life["groups"]] == [True, True, False]


def test_no_judgement_reads_the_marks_or_the_result(kosumi, record):
    plain = kosumi("life", record(FINISHED), "--json").stdout
    assert kosumi("life", record(FINISHED, "RE[B+9]TW[aa:di]"), "--json").stdout == plain


def test_the_pictures_and_the_explanation(kosumi, record, tmp_path):
    printed = kosumi("life", record(FINISHED), "--svg", tmp_path / "a.svg", "--why", "b5").stdout
    assert " 5 + o + X O - - - - 5" in printed
    assert "life(0, 37, " in printed
    titles = ElementTree.parse(tmp_path / "a.svg").findall(".//{*}title")
    assert sorted(title.text[:2] for title in titles) == ["B5", "D9", "E9"]


def test_an_edited_grade_changes_the_degree(kosumi, record, tmp_path):
    rules = copy_of_rules(tmp_path, "grades.dl", '"unsettled", 0.5', '"unsettled", 0.6')
    degrees = [
        min(group["degree"] for group in json_lines(result, "life")[0]["groups"])
        for flags in ([], ["--rules", rules])
        for result in [kosumi("life", record(THREE_IN_A_ROW), "--json", "--no-network", *flags)]
    ]
    assert degrees == [0.5, 0.6]


@pytest.mark.parametrize(
    ("picture", "to_play", "status", "succeeds", "move"),
    [
        (THREE_IN_A_ROW, "B", "alive", True, "B9"),
        (THREE_IN_A_ROW, "W", "dead", True, "B9"),
        ("....XO XXXXXO OOOOOO", "W", "alive", False, None),
        ("..XO ..XO XXXO OOOO", "B", "dead", False, None),
        (".OOO.XO XXXXXXO OOOOOOO", "W", "seki", False, None),
        ("...XO .XXXO XXOOO OOO..", "W", "ko", False, "B9"),
    ],
)
def test_classic_shapes(solve, record, picture, to_play, status, succeeds, move):
    answer = solve(record(picture), "--to-play", to_play)
    assert (answer["status"], answer["succeeds"], answer["move"]) == (status, succeeds, move)
    assert answer["proven"]


def test_a_problem_file_is_solved_from_its_start_and_written_as_sgf(solve, record, tmp_path):
    problem = record(THREE_IN_A_ROW, "(;W[ba]C[Correct])(;W[aa];B[ba])")
    answer = solve(problem, "-o", tmp_path / "answer.sgf")
    assert (answer["to_play"], answer["status"], answer["line"][0]) == ("W", "dead", "B9")
    root = sgf.Sgf_game.from_bytes((tmp_path / "answer.sgf").read_bytes()).get_root()
    assert (len(root.get("AB")), root[0].get_move()) == (5, ("w", (8, 1)))


def test_a_search_that_is_cut_short_is_unknown(solve, record):
    answer = solve(record("...... ...XXO XXXXOO OOOOO."), "--group", "A7", "--nodes", 2)
    assert (answer["status"], answer["succeeds"], answer["move"]) == ("unknown", False, None)
    assert not answer["proven"]


def test_an_estimate_says_that_it_is_one(kosumi, solve, record):
    roomy = record("........ ........ XXXXXOOO OOOOOO..", "PL[W]"), "--group", "A7", "--nodes", 4000
    answer = solve(*roomy)
    assert (answer["status"], answer["proven"]) == ("alive", False)
    assert "probably lives. This is an estimate, not a proof." in kosumi("solve", *roomy).stdout


def test_a_group_with_too_much_room_to_search_is_proven_only_by_its_eyes(solve, tmp_path):
    def answer(eyes, *flags):
        wall = tmp_path / "wall.sgf"
        wall.write_text(f"(;SZ[19]AB[ae:se][jf:jn][ao:so]{eyes}AW[cq][qq]PL[W])")
        told = solve(wall, "--group", "K10", "--nodes", 24_000, *flags)
        return told["status"], told["proven"]

    assert answer("", "--no-network") == ("unknown", False)
    assert answer("") == ("alive", False)
    assert answer("[ac:ec][ad][cd][ed]") == ("alive", True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["solve", "--group", "B8"], "there is no stone at B8 after move 16"),
        (["solve", "--group", "K5"], "'K5' is not a point on the 9x9 board"),
        (["solve", "--group", "I5"], "with no column I"),
        (["solve", "--move", 0], "no group is at stake"),
        (["life", "--move", 17], "there is no move 17: the game has 16"),
        (["life", "--why", "pass"], "'pass' is not a point"),
    ],
)
def test_bad_input_is_named(kosumi, tmp_path, arguments, message):
    (tmp_path / "small.sgf").write_text(SMALL_GAME)
    assert message in kosumi(*arguments, tmp_path / "small.sgf", status=1).stderr


@pytest.mark.parametrize("name", ["FSGCBot-dr", "kgs-20050408-janine-GNU", "cgf2004-shikosakugo"])
def test_real_games_with_seki_and_stones_inside_dead_eyes(kosumi, data, name):
    folder = data / "go" / "scored"
    rows = [line.split("\t") for line in (folder / "DEAD.tsv").read_text().splitlines()]
    [marked] = [row[1] for row in rows if row[0] == f"{name}.sgf"]
    [life] = json_lines(kosumi("life", folder / f"{name}.sgf", "--json"), "life")
    assert set(life["dead"]) == set(marked.split())
