import shlex
import subprocess
import sys
import time

import pytest
from outside_programs import scripted, survivors
from sgfmill import sgf
from support import SMALL_GAME, json_lines, need_program

from kosumi.app.go.play.client import split_command
from kosumi.app.go.play.series import wilson_interval

# Black has the five columns on the left, and White the rest and a stone at A5.
BLACK_WALL = " ".join(f"E{row}" for row in range(1, 10))
WHITE_WALL = " ".join(f"F{row}" for row in range(1, 10)) + " A5"


@pytest.fixture
def match(kosumi, tmp_path):
    def play(first, second, *more, status=0):
        options = ("--size", 9, "--games", 1, "--out", tmp_path / "games", "--json", *more)
        result = kosumi("match", first, second, *options, status=status)
        return json_lines(result, "match"), result.stderr

    return play


def test_colours_alternate_and_games_are_saved(match, tmp_path):
    first, second = scripted(tmp_path, "C3 D4"), scripted(tmp_path, "G7 resign")
    (*games, total), warnings = match(first, second, "--games", 3)
    assert [(game["first_plays"], game["result"]) for game in games] == [
        ("B", "B+R"),
        ("W", "W+R"),
        ("B", "B+R"),
    ]
    assert (total["wins"], total["interval"], total["repeats"]) == (3, [0.4385, 1], 1)
    assert "repeat another" in warnings
    record = sgf.Sgf_game.from_bytes((tmp_path / "games" / "002.sgf").read_bytes())
    assert (record.get_winner(), record.get_player_name("w")) == ("w", "Scripted 1 (first)")
    assert [n.get_move() for n in record.get_main_sequence()[1:]] == [("b", (6, 6)), ("w", (2, 2))]
    assert not survivors(tmp_path)


def test_a_match_goes_on_from_its_folder_and_overwrites_nothing(match, tmp_path):
    first, second = scripted(tmp_path, "C3"), scripted(tmp_path, "resign")
    match(first, second)
    file = tmp_path / "games" / "001.sgf"
    file.write_text(edited := file.read_text().replace("RE[B+R]", "RE[W+R]"))
    assert match(first, second, "--games", 2)[0][-1]["win_rate"] == 0.5
    assert "not a game of this match" in match(second, first, status=1)[1]
    assert file.read_text() == edited


@pytest.mark.parametrize(
    ("black", "white", "result", "how"),
    [
        ({"dead": "A5"}, {"dead": "a5"}, "B+1.5", "counted"),
        ({}, {}, "W+35.5", "counted"),
        ({"dead": "A5", "cleanup": "A4 A6 B5"}, {"cleanup": "pass"}, "B+1.5", "counted after"),
        ({"dead": "A5"}, {"dead": "nonsense"}, "B+1.5", "dead stones by the referee"),
    ],
)
def test_the_count(match, tmp_path, black, white, result, how):
    programs = scripted(tmp_path, BLACK_WALL, **black), scripted(tmp_path, WHITE_WALL, **white)
    game = match(*programs)[0][0]
    assert (game["result"], game["how"][: len(how)]) == (result, how)


def test_an_outside_referee_and_a_draw(match, tmp_path):
    programs = scripted(tmp_path, BLACK_WALL, dead="F1"), scripted(tmp_path, WHITE_WALL)
    game, total = match(*programs, "--komi", 9, "--referee", scripted(tmp_path, dead="A5"))[0]
    assert (game["result"], game["winner"], total["win_rate"]) == ("0", None, 0.5)


@pytest.mark.parametrize(("move", "result"), [("C3", "B+F"), ("Z99", "B+F"), ("slow", "B+T")])
def test_an_illegal_or_late_move_loses(match, tmp_path, move, result):
    game = match(scripted(tmp_path, "C3"), scripted(tmp_path, move), "--main-time", 1)[0][0]
    assert game["result"] == result


def test_openings_and_handicap(match, tmp_path):
    (tmp_path / "openings.sgf").write_text("(;SZ[19];B[aa];W[bb])" + SMALL_GAME)
    program, start = scripted(tmp_path, "resign"), ("--openings", tmp_path / "openings.sgf")
    match(program, program, *start, "--opening-moves", 2)
    assert ";B[ee];W[cc])" in (tmp_path / "games" / "001.sgf").read_text().replace("\n", "")
    assert "no even game of size 13" in match(program, program, *start, "--size", 13, status=1)[1]
    games = match(program, program, "--handicap", 2, "--games", 2, "--out", tmp_path / "two")[0]
    assert [game["result"] for game in games[:2]] == ["B+R", "B+R"]
    assert "AB[cg][gc]" in (tmp_path / "two" / "002.sgf").read_text()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("die", "stopped with status 1: out of cheese"), ("hang", "gave no answer for 3 s")],
)
def test_a_failing_program_leaves_the_game_so_far_and_no_process(match, tmp_path, fault, cause):
    programs = scripted(tmp_path, "C3 D4"), scripted(tmp_path, f"G7 {fault}")
    assert cause in match(*programs, "--engine-timeout", 3, status=1)[1]
    [kept] = (tmp_path / "games").iterdir()
    assert kept.name == "001-unfinished.sgf"
    assert len(sgf.Sgf_game.from_bytes(kept.read_bytes()).get_main_sequence()) == 4
    assert not survivors(tmp_path)


def test_the_rules_of_the_match_decide_its_count_and_go_in_the_record(match, tmp_path):
    programs = scripted(tmp_path, BLACK_WALL, dead="A5"), scripted(tmp_path, WHITE_WALL, dead="A5")
    assert match(*programs, "--game-rules", "japanese")[0][0]["result"] == "B+2.5"
    assert "RU[Japanese]" in (tmp_path / "games" / "001.sgf").read_text()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (r"C:\go\gnugo.exe --mode gtp", [r"C:\go\gnugo.exe", "--mode", "gtp"]),
        (r'"C:\My Go\kata.exe" -model nets\b6', [r"C:\My Go\kata.exe", "-model", r"nets\b6"]),
        (r"\\host\go\x.exe", [r"\\host\go\x.exe"]),
        (r"my\ go/x 'a b' #1", ["my go/x", "a b", "#1"]),
    ],
)
def test_a_command_keeps_the_backslashes_of_its_paths(command, words):
    assert split_command(command) == words


def test_a_missing_program(match, tmp_path):
    assert "cannot start" in match(scripted(tmp_path), str(tmp_path / "absent"), status=1)[1]
    assert "cannot read the command" in match("'open", "x", status=1)[1]


def test_a_folder_that_cannot_be_written_is_found_before_the_game(match, tmp_path):
    (tmp_path / "games").touch()
    assert "cannot write there" in match(*[scripted(tmp_path, "die")] * 2, status=1)[1]


def test_programs_end_even_if_we_are_killed(tmp_path):
    code = "import sys; from kosumi.app.go.play.client import GtpClient as G; g = G(sys.argv[1]); "
    code += "g.send('clear_board'); g.send('genmove b')"
    with subprocess.Popen([sys.executable, "-c", code, scripted(tmp_path, "hang")]) as process:
        pids = tmp_path / "program.pids"
        while process.poll() is None and not (pids.exists() and pids.read_text().count(" ") == 2):
            time.sleep(0.05)
        process.kill()
    assert not survivors(tmp_path)


def test_a_game_of_gnugo_is_counted_as_gnugo_counts_it(match, tmp_path):
    gnugo = [
        need_program("gnugo"),
        "--mode",
        "gtp",
        "--chinese-rules",
        "--level",
        "1",
        "--seed",
        "1",
    ]
    program = shlex.join([*gnugo, "--never-resign", "--play-out-aftermath"])
    game = match(program, program, "--size", 7)[0][0]
    script = f"loadsgf {game['file']}\nfinal_score\n"
    theirs = subprocess.run(gnugo, input=script, capture_output=True, text=True, check=True)
    assert theirs.stdout.split()[-1] == game["result"]


def test_wilsons_interval():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
