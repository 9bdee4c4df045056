import io
import random
import re
import shutil
import subprocess

import pytest
from support import KOSUMI, ROOT, SMALL_GAME, need_program

from kosumi.app.go.engines import EngineChoice
from kosumi.app.go.play.clock import Clock
from kosumi.app.go.play.commands import Commands
from kosumi.app.go.play.players import open_player
from kosumi.app.go.play.server import Server, reply
from kosumi.app.go.play.state import GameState
from kosumi.base.errors import KosumiError
from kosumi.engine.game_rules import JAPANESE
from kosumi.engine.points import BLACK, WHITE, from_gtp, gtp
from kosumi.engine.records.game import parse_games
from kosumi.learner.go.joseki.book import Book

STANDARD = """protocol_version name version known_command list_commands quit boardsize clear_board
komi fixed_handicap place_free_handicap set_free_handicap play genmove undo time_settings time_left
final_score final_status_list loadsgf reg_genmove showboard"""
WALLS = [f"play {move}{row}" for row in range(1, 10) for move in ("b E", "w F")]


@pytest.fixture(scope="module")
def player():
    with open_player(EngineChoice(threads=1), visits=12) as opened:
        yield opened


def session(player, **settings):
    """A function that sends lines, and gives the last one's reply. The others must succeed."""
    commands = Commands(player, **settings)

    def send(*lines):
        *earlier, last = [reply(commands, line) for line in lines]
        assert all(one.startswith("=") for one in earlier), earlier
        assert last.endswith("\n\n")
        assert "\n\n" not in last[:-1]
        return last.strip()

    send("boardsize 9")
    return send


@pytest.fixture
def send(player):
    return session(player)


def test_lines_as_the_standard_has_them(player):
    out, lines = io.StringIO(), b"\xef\xbb\xbf1 protocol_version\r\n\n # note\n2\tna\x01me # x\n"
    lines += b"7\n\xff\xfe\nplay " + b"b" * 200_000 + b"\n3 quit\nname\n"
    Server(Commands(player), out, print).serve(io.BytesIO(lines))
    assert out.getvalue().split("\n\n") == [
        *("=1 2", "=2 Kosumi", "?7 unknown command", "? unknown command"),
        *("? syntax error: the line is too long", "=3 ", ""),
    ]


def test_every_standard_command_is_known(send):
    assert set(STANDARD.split()) <= set(send("list_commands").split())
    assert (send("known_command undo"), send("known_command nap")) == ("= true", "= false")


@pytest.mark.parametrize(
    ("line", "failure"),
    [
        *(("play w E5", "illegal move"), ("play w K5", "illegal move")),
        *(("play w A0", "illegal move"), ("play w I5", "syntax error")),
        *(("play red A1", "syntax error"), ("play w", "syntax error")),
        *(("genmove", "syntax error"), ("undo 2", "syntax error"), ("komi nan", "syntax error")),
        *(("komi 1e999", "syntax error"), ("komi 5000", "unacceptable komi")),
        *(("boardsize 25", "unacceptable size"), ("boardsize -9", "syntax error")),
        *(("boardsize ９", "syntax error"), ("fixed_handicap 2", "board not empty")),
        *(("loadsgf absent.sgf", "cannot load file"), ("final_status_list odd", "syntax error")),
        *(("time_settings 1 2", "syntax error"), ("time_left b x 0", "syntax error")),
        *(("kgs-time_settings byoyomi 1", "syntax error"), ("kgs-rules ours", "unknown rules")),
        *(("lz-analyze interval", "syntax error"), ("kata-analyze 5 size 9", "syntax error")),
        ("lz-analyze avoid w Z9 1", "invalid point"),
    ],
)
def test_a_wrong_command_is_refused_and_the_game_goes_on(send, line, failure):
    before = send("play b E5", "printsgf")
    assert send(line).startswith(f"? {failure}")
    assert send("printsgf") == before


def test_positional_superko_and_undo(send):
    """Black sends two stones and takes one back, which a simple ko rule would allow."""
    send(*(f"play {move}" for move in ("b A1", "w A2", "w B2", "b C2", "b D1", "w pass")))
    before = send("showboard")
    assert send("play b B1", "play w C1", "play b A1") == "="
    assert send("undo", "play b B1") == "="
    assert send("undo", "undo", "undo", "showboard") == before
    send("clear_board", *(f"play {m}" for m in ("b B1", "w A2", "w B2", "b C2", "b D1", "b A1")))
    assert send("play w C1", "play b B1") == "? illegal move"
    assert send("play w J9", "play b B1") == "="
    assert send("clear_board", "undo") == "? cannot undo"


def test_fixed_handicap_is_gnugos(send):
    lines = [
        line
        for size in (9, 10, 13, 19)
        for count in range(11)
        for line in (f"boardsize {size}", "clear_board", f"fixed_handicap {count}")
    ]
    gnugo = [need_program("gnugo"), "--mode", "gtp"]
    script = "\n".join(lines) + "\n"
    theirs = subprocess.run(gnugo, input=script, capture_output=True, text=True, check=True).stdout
    for line, their in zip(lines, theirs.split("\n\n"), strict=False):
        ours = send(line)
        assert ours[0] == their[0]
        assert ours[0] == "?" or set(ours.split()) == set(their.split())


def test_free_handicap(send):
    assert len(set(send("place_free_handicap 80").split()[1:])) == 80
    assert send("clear_board", "place_free_handicap 81") == "? invalid number of stones"
    for points in ("A1", "A1 A1", "A1 pass", "A1 T19"):
        assert send(f"set_free_handicap {points}") == "? bad vertex list"
    assert send("set_free_handicap A1 c3", "undo") == "? cannot undo"
    assert "AB[ai][cg]" in send("printsgf")


def test_dead_stones_and_the_score(send):
    assert send(*WALLS, "play w A1", "final_status_list dead") == "= A1"
    assert len(send("final_status_list alive").splitlines()) == 2
    assert (send("final_score"), send("komi 9", "final_score")) == ("= B+1.5", "= 0")
    assert send("kgs-rules japanese", "final_score") == "= B+1"


@pytest.mark.parametrize(
    ("rules", "result"),
    [
        *(("chinese", "W+0.5"), ("chinese-ogs", "W+0.5"), ("ing", "W+0.5"), ("aga", "B+0.5")),
        *(("tromp-taylor", "B+8.5"), ("new_zealand", "B+8.5"), ("japanese", "B+8.5")),
        ('{"ko":"SIMPLE", "scoring":"AREA", "suicide":false, "whiteHandicapBonus":"N-1"}', "B+0.5"),
    ],
)
def test_each_ruleset_pays_for_the_handicap_in_its_own_way(send, rules, result):
    """Black has 45 points of area and 36 of territory, and White 36 and 27."""
    wall = [line for row in range(1, 10) for line in (f"play w F{row}", "play b pass")]
    send(f"kata-set-rules {rules}", "komi 0.5", "set_free_handicap E1 E2 E3 E4 E5 E6 E7 E8 E9")
    assert send(*wall, "final_score") == f"= {result}"
    [game] = parse_games(send("printsgf")[2:].encode())
    assert GameState.from_game(game).result() == result
    assert game.area_komi == GameState.from_game(game).area_komi


def test_a_position_that_is_set_up_by_commands_has_no_handicap(send):
    send("komi 0.5", "set_free_handicap E1 E2 E3 E4 E5 E6 E7 E8 E9")
    assert send(*(f"play w F{row}" for row in range(1, 10)), "final_score") == "= B+8.5"
    assert parse_games(send("printsgf")[2:].encode())[0].area_komi == 0.5


@pytest.mark.parametrize(
    ("rules", "suicide", "repeat"),
    [("chinese", "?", "?"), ("japanese", "?", "="), ("aga", "?", "="), ("tromp-taylor", "=", "?")],
)
def test_suicide_and_repetition_follow_the_rules(send, rules, suicide, repeat):
    send(f"kgs-rules {rules}", *(f"play {move}" for move in ("b A1", "w A2", "w B2", "w C1")))
    assert send("play b B1")[0] == suicide
    assert send("clear_board", "play w A2", "play w B1", "play b A1")[0] == "?"
    send("clear_board", *(f"play {m}" for m in ("b B1", "w A2", "w B2", "b C2", "b D1", "w J9")))
    assert send("play b A1", "play w C1", "play b B1")[0] == repeat


def test_the_eyes_of_a_seki_are_area_but_no_territory():
    state = GameState(9, 0)
    # Two black groups have an eye each, and share a liberty each with D1 and D2.
    stones = {
        BLACK: "B1 A2 B2 C2 F1 H1 E2 F2 G2 H2 D3",
        WHITE: "D1 D2 A3 B3 C3 E3 F3 G3 H3 J2 J1",
    }
    for color, names in stones.items():
        for name in names.split():
            state.play(color, from_gtp(name, 9))
    assert state.score() == 2
    state.rules = JAPANESE
    assert state.score() == 0


def test_it_passes_when_all_is_settled_and_cleans_up_if_asked(send):
    send(*WALLS, "play b B1", "play w A1", "komi 0.5", "play w pass")
    assert send("reg_genmove b") == "= pass"
    assert send("kgs-genmove_cleanup b") == "= A2"
    assert send("clear_board", "play b pass", "genmove w") != "= pass"


def test_it_resigns_unless_told_not_to(player):
    hopeless = ("komi 60", *WALLS, *(f"play w {point}" for point in ("H2", "H5", "H8")))
    hopeless += ("play b pass", "play w pass") * 3
    assert session(player)(*hopeless, "genmove b") == "= resign"
    assert session(player, may_resign=False)(*hopeless, "genmove b") != "= resign"


def test_loadsgf(send, tmp_path):
    (tmp_path / "game.sgf").write_text(SMALL_GAME)
    assert send("boardsize 19", f"loadsgf {tmp_path}/game.sgf 3", "get_komi") == "= 6.5"
    assert send("printsgf").endswith("SZ[9];B[ee];W[cc])")


def test_the_clock(player):
    clock = Clock(10, 30, 2)
    assert [(clock.spend(s), clock.left, clock.stones_left) for s in (4, 16, 5, 31)] == [
        *((0, 6, 0), (0, 20, 1), (0, 30, 2), (1, 0, 1)),
    ]
    periods = Clock(0, 10, 1, spare=1)
    assert (periods.spend(15), periods.spend(12)) == (0, 2)
    sudden_death = Clock(60)
    assert not any(
        sudden_death.spend(sudden_death.budget(max(361 - 2 * m, 40), player.time_policy))
        for m in range(200)
    )


def test_the_time_that_is_left_decides_the_time_for_a_move(player, monkeypatch):
    send, given, choose = session(player), [], player.choose
    monkeypatch.setattr(player, "choose", lambda *a: given.append(a[2]) or choose(*a))
    send("time_settings 0 50 10", "reg_genmove b", "time_left b 6 3", "reg_genmove b")
    send("kgs-time_settings byoyomi 0 10 3", "time_left b 10 3", "reg_genmove b")
    send("time_settings 5 1 0", "reg_genmove b")
    assert given == pytest.approx([4.8, 1.8, 9.8, float("inf")])


def test_streams_give_the_movers_view(send):
    send("komi 40", "play b E5")
    info, _, ownership = send("kata-analyze w 1 ownership true").partition(" ownership ")
    assert float(re.search(r"winrate (\S+)", info)[1]) > 0.9
    assert float(re.search(r"scoreLead (\S+)", info)[1]) > 20
    assert len(ownership.splitlines()[0].split()) == 81
    assert float(ownership.split()[40]) < 0
    move = r"info move (\w+) visits \d+ winrate (\d+) prior \d+ lcb \d+ order 0 pv \1( \w+)*"
    assert int(re.fullmatch(move, send("lz-analyze b 1 maxmoves 1").splitlines()[1])[2]) < 1000
    assert set(re.findall(r"move (\w+)", send("lz-analyze 50 allow w A1 1"))) == {"A1"}
    *_, last, played = send("lz-genmove_analyze w 1").splitlines()
    assert f"move {played.removeprefix('play ')} " in last
    assert send(f"play b {played.split()[1]}") == "? illegal move"


def test_the_book_is_followed_and_learns_from_a_loss(kosumi, player, tmp_path, monkeypatch):
    games = ("B[aa];W[cc]", "B[aa];W[dd]", "B[ba];W[ee]")
    (tmp_path / "games.sgf").write_text("".join(f"(;SZ[9]RE[B+R];{moves})" for moves in games))
    kosumi("games", "import", tmp_path / "games.sgf", "--db", tmp_path / "games.db")
    monkeypatch.setattr(player, "book", Book(tmp_path / "games.db"))
    send, corners = session(player), ("= A1", "= A9", "= J1", "= J9")
    assert send("komi 100", "genmove b") in corners
    second = send("play w pass", "play b pass", "clear_board", "genmove b")
    assert second not in corners
    assert re.fullmatch("= ([AJ][28]|[BH][19])", second)


def test_a_copy_of_the_rules_changes_the_play(tmp_path):
    rules = shutil.copytree(ROOT / "rulesets" / "play", tmp_path / "play")
    with (rules / "main.dl").open("a") as file:
        file.write("resign() :- opponent_passed().\n")
    for line, cause in (("lag = 1", "no setting lag"), ("lag_seconds = -1", "from 0 to 60")):
        (rules / "clock.toml").write_text(line)
        with pytest.raises(KosumiError, match=cause):
            open_player(EngineChoice(), rules=rules)
    (rules / "clock.toml").write_text("lag_seconds = 3")
    with open_player(EngineChoice(), visits=0, rules=rules) as player:
        assert Clock(0, 10, 1).budget(81, player.time_policy) == 7
        assert session(player)("genmove b", "play w pass", "genmove b") == "= resign"


@pytest.mark.parametrize("name", ["mogo", "rules", "katago"])
def test_the_other_players_capture_count_and_stream(name):
    program = need_program("katago") if name == "katago" else ""
    with open_player(EngineChoice(name, katago=program, threads=1), visits=100) as player:
        send = session(player, move_time=1)
        assert send(*WALLS, "play w A1", "final_status_list dead") == "= A1"
        cutting = [f"play w {point}" for point in ("C5", "D5", "E5", "F5", "G5")]
        around = [f"play b {point}" for point in "B5 C6 D6 E6 F6 G6 C4 D4 E4 F4 G4".split()]  # noqa: SIM905
        send("clear_board", *around, *cutting, "play w H7", "play w H3", "play w H6", "play w H4")
        assert send("komi 55", "kata-analyze b 1").startswith("= \ninfo move ")
        assert send("lz-genmove_analyze b 1").endswith("play H5")


def test_the_command_streams_until_the_next_line():
    command = [*KOSUMI, "gtp"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1) as process:
        process.stdin.write("5 lz-analyze 5\n")
        assert process.stdout.readline() == "=5 \n"
        lines = [process.stdout.readline() for _ in range(4)]
        visits = [sum(map(int, re.findall(r"visits (\d+)", line))) for line in lines]
        assert 0 < visits[0] < visits[3]
        process.stdin.write("6 quit\n")
        assert process.stdout.read().splitlines()[-3:] == ["", "=6 ", ""]
        assert process.wait() == 0


@pytest.mark.parametrize(("name", "sizes"), [("builtin", (9, 10)), ("mogo", (2, 3, 4, 5))])
def test_any_run_of_commands_gets_replies_and_leaves_a_record_that_reads_back(name, sizes):
    lot = random.Random(1)
    forms = ["play {c} {p}"] * 12 + ["genmove {c}"] * 6 + ["undo", "komi {n}", "final_score"]
    forms += ["kgs-genmove_cleanup {c}", "kata-analyze {c} 1 allow {c} {p} 1 ownership true"]
    forms += ["lz-genmove_analyze {c} 1", "time_left {c} 0 {n}", "final_status_list seki"]
    with open_player(EngineChoice(name, threads=1), visits=2) as player:
        for size in sizes:
            commands = Commands(player, may_resign=False)
            for line in (f"boardsize {size}", f"place_free_handicap {size * size - size % 3 * 4}"):
                reply(commands, line)
            for _ in range(70):
                point, color = gtp(lot.randrange(-1, size * size), size), lot.choice("bw")
                line = lot.choice(forms).format(c=color, p=point, n=lot.randrange(3))
                assert reply(commands, line)[0] == "=" or line.startswith(("play", "undo")), line
            read_back = GameState.from_game(parse_games(commands.state.sgf())[0])
            assert (read_back.stones == commands.state.stones).all()
