"""`analyze`, `predict` and `games info`, as a user runs them."""

import pytest
from sgfmill import sgf
from support import SAMPLE, SMALL_GAME, copy_of_rules, json_lines, need_program

from kosumi.engine.katago import packaged_net

# Black's wall holds the left and White's the right. White's stone at A5 is dead.
FINISHED = "(;SZ[9]KM[6.5]AB[fa:fi][bd:bf][ad]AW[ga:gi][ae]PL[B])"
# Black leaves the corner, which B9 would have made alive, and White kills it.
CORNER = "(;SZ[9]KM[0]AB[ab:db][da][fe:fi][ge:ie]AW[ac:ec][ea:eb][ee:ei][fd:id][ed];B[hh];W[ba])"


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small.sgf").write_text(SMALL_GAME)
    return tmp_path / "small.sgf"


@pytest.fixture
def analyze(kosumi):
    return lambda *arguments, status=0: json_lines(
        kosumi("analyze", *arguments, "--json", status=status), "analyze"
    )


def test_a_game_in_which_black_throws_moves_away(analyze, small):
    [review] = analyze(small)
    assert review["game"] == {
        "file": str(small), "size": 9, "black": "Ann", "white": "Bo",
        "komi": 6.5, "result": "W+R", "moves": 16,
    }  # fmt: skip
    assert [move["situation"] is None for move in review["moves"]] == [True] * 10 + [False] * 6
    assert review["overall"]["favours"] == "W"
    assert review["moves"][-1]["score_lead"] < -10
    worst = review["mistakes"][0]
    assert worst["number"] in (9, 11, 13, 15)
    assert worst["better"] == review["moves"][worst["number"] - 1]["top"][0]["point"]
    assert worst["better"] == worst["better_line"][0]
    assert f"It loses about {worst['loss']:g} points." in worst["reasons"]
    assert review["moves"][-1]["situation"] == review["overall"]["situation"]
    assert review["engine"] == "Kosumi's net default"
    assert sum(len(group["stones"]) for group in review["groups"]) == 16


def test_the_verdicts_proof_tells_how_the_game_was_played_on(kosumi, small, tmp_path):
    kosumi("analyze", small, "--visits", 1, "--out", tmp_path)
    report = (tmp_path / "small.html").read_text()
    assert "played on by the network" in report
    assert "played on by the playouts" in report


def test_a_net_of_katagos_gives_the_verdict_by_its_search_alone(kosumi, small, tmp_path):
    net = packaged_net(need_program("katago"))
    kosumi("analyze", small, "--visits", 1, "--weights", net, "--out", tmp_path)
    report = (tmp_path / "small.html").read_text()
    assert "Over the last positions" in report
    assert "played on by" not in report


def test_a_mistake_that_lets_a_group_die_is_told_in_its_terms(analyze, tmp_path):
    (tmp_path / "corner.sgf").write_text(CORNER)
    [review] = analyze(tmp_path / "corner.sgf")
    [mistake] = [one for one in review["mistakes"] if one["number"] == 1]
    assert mistake["group"]["stones"] == ["D9", "A8", "B8", "C8", "D8"] == mistake["stones"]
    assert mistake["reasons"][0] == "It leaves Black's 5 stones around D9 to die."
    assert mistake["reasons"][1].startswith("White punishes it with B9")
    assert mistake["reasons"][2] == "B9 would have made the group live."
    [history] = [one for one in review["histories"] if "D9" in one["stones"]]
    assert (history["fate"], len(history["degrees"])) == ("died", 3)


def test_the_summary_tells_the_listed_mistakes_and_no_simulation_counts(kosumi, analyze, small):
    [review], text = analyze(small, "--visits", 16), kosumi("analyze", small, "--visits", 16).stdout
    assert " ".join(review["mistakes"][0]["reasons"]) in " ".join(text.split())
    assert "simulation numbers" in review["commentary"]
    assert "simulation" not in text


def test_mogos_claims_are_checked_by_the_network(analyze, small):
    [review] = analyze(small, "--engine", "mogo")
    assert {one["number"] for one in review["mistakes"]} <= {9, 11, 13, 15}
    assert review["mistakes"][0]["area"]


def test_a_dead_stone_has_a_low_degree_and_the_walls_a_high_one(analyze, tmp_path):
    (tmp_path / "end.sgf").write_text(FINISHED)
    [review] = analyze(tmp_path / "end.sgf")
    degree = {stone: group["degree"] for group in review["groups"] for stone in group["stones"]}
    assert degree["A5"] < 0.2 < 0.8 < min(degree["F5"], degree["G5"])
    assert review["overall"]["favours"] == "B"


def test_no_judgement_reads_the_result_the_names_or_the_comments(analyze, small):
    [before] = analyze(small)
    small.write_text(
        SMALL_GAME.replace("PB[Ann]PW[Bo]RE[W+R]", "RE[B+50]C[Black wins]TB[aa:ii]BR[9p]")
    )
    [after] = analyze(small)
    assert {**before, "game": None} == {**after, "game": None}


def test_until_judges_the_position_after_that_move(analyze, kosumi, small):
    [whole], [part] = analyze(small), analyze(small, "--until", 12)
    assert part["moves"][:11] == whole["moves"][:11]
    assert part["moves"][11]["score_lead"] == whole["moves"][11]["score_lead"]
    assert "there is no move 17" in kosumi("analyze", small, "--until", 17, status=1).stderr


def test_komi_can_be_overridden(analyze, small):
    assert analyze(small, "--komi", -90, "--visits", 4)[0]["overall"]["favours"] == "B"


def test_one_bad_file_does_not_stop_the_batch(kosumi, small, tmp_path):
    bad = {"empty.sgf": "", "cut.sgf": SMALL_GAME[:60], "illegal.sgf": "(;B[aa];W[aa])"}
    for name, text in bad.items():
        (tmp_path / name).write_text(text)
    files = [tmp_path / name for name in (*bad, "missing.sgf")]
    result = kosumi(
        "analyze", *files, small, "--json", "--visits", 2, "--out", tmp_path / "out", status=1
    )
    assert [review["game"]["file"] for review in json_lines(result, "analyze")] == [str(small)]
    for message in (
        "is empty",
        "cut.sgf:1:",
        "move 2 (W A19) is illegal",
        "missing.sgf: error: cannot",
    ):
        assert message in result.stderr
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == [
        "small.annotated.sgf",
        "small.html",
    ]


@pytest.mark.parametrize(
    ("file", "old", "new", "part"),
    [
        (
            "verdict.fml",
            '"-50" param3="-15" param4="-5"',
            '"-50" param3="-50" param4="-50"',
            "moves",
        ),
        ("life.dl", "2 * n + h + k", "3 * n + h + k", "groups"),
        ("verification.dl", "enough(0, 3)", "enough(400, 3)", "mistakes"),
        ("commentary.toml", "favorable", "kind", "commentary"),
    ],
)
def test_editing_a_copy_of_the_rules_changes_the_report(
    analyze, small, tmp_path, file, old, new, part
):
    [shipped] = analyze(small, "--visits", 16)
    [edited] = analyze(small, "--visits", 16, "--rules", copy_of_rules(tmp_path, file, old, new))
    assert edited[part] != shipped[part]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("life.dl", ".decl fuzzy_life(", "fuzzy_lief(1). .decl fuzzy_life(", "life.dl:3:"),
        ("fml2.fml", "<term>Medium", "<term>Middling", "has no term 'Middling'"),
        ("main.dl", '.include "commentary.dl"', "", "these rules need a relation extreme("),
        (
            "verdict.dl",
            "overall(side, name) :- obvious",
            'overall("X", name) :- obvious',
            'favours "X"',
        ),
        ("budget.dl", '"sequels", 16', '"sequels", 0', 'one budget("sequels", n)'),
        ("commentary.toml", "[overall]", "[overall", "commentary.toml:8:"),
    ],
)
def test_a_wrong_rule_is_named(kosumi, small, tmp_path, file, old, new, message):
    rules = copy_of_rules(tmp_path, file, old, new)
    assert message in kosumi("analyze", small, "--visits", 2, "--rules", rules, status=1).stderr


def test_the_annotated_game_keeps_the_record_and_adds_the_review(analyze, small, tmp_path):
    record = SMALL_GAME.replace(";W[cc]", r";W[cc]C[mine \] \\]").replace(
        ";W[ed])", "(;W[ed])(;W[hh]))"
    )
    small.write_bytes(record.replace("Ann", "井山").encode("cp932"))
    [review] = analyze(small, "--out", tmp_path)
    game = sgf.Sgf_game.from_bytes((tmp_path / "small.annotated.sgf").read_bytes())
    line = game.get_main_sequence()
    assert (game.get_player_name("b"), len(line)) == ("井山", 17)
    assert [node.get_raw("W") for node in line[15][:2]] == [b"ed", b"hh"]
    assert line[2].get("C").startswith("mine ] \\\n\nKosumi: ")
    worst = review["mistakes"][0]
    assert worst["reasons"][0] in line[worst["number"]].get("C")
    for start, point in ((-1, worst["better"]), (0, worst["punishment"][0])):
        tried = [node.get_move()[1] for node in line[worst["number"] + start][1:]]
        assert (int(point[1]) - 1, "ABCDEFGHJ".index(point[0])) in tried


def test_two_games_of_one_name_do_not_overwrite_each_other(kosumi, small, tmp_path):
    small.write_text(SMALL_GAME * 2)
    printed = kosumi("analyze", small, "--visits", 1, "--out", tmp_path).stdout
    assert f"Report: {tmp_path / 'small.html'}" in printed
    assert (tmp_path / "small-2.html").exists()


def test_log_51_gives_the_published_commentary_and_favours_white(analyze, data):
    [review] = analyze("--log", data / "go" / "master60-logs" / "GameDataG51.csv")
    black, white, overall = review["commentary"].splitlines()
    for figure in (
        "B117 (20152), B43 (20148), B55 (20132)",
        "B25 (2359), B113 (2635), B21 (2678)",
        "B17 (54.45%)",
        "B117 (29.01%)",
        "46.0%",
        "54.24%",
    ):
        assert figure in black
    for figure in (
        "W116 (20017), W102 (20017), W92 (20017)",
        "W112 (1606), W76 (3979), W88 (4316)",
        "W118 (74.06%)",
        "W16 (45.69%)",
        "54.65%",
        "89.83%",
    ):
        assert figure in white
    assert (review["overall"]["favours"], review["groups"]) == ("W", None)
    assert "favorable to White" in overall


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,9,9,0.5,0.5,1,1\n5,9,9,0.5,0.5,1,1", "log.csv:3:1: error: MoveNo should be 3"),
        ("1,9,9,0.5", "log.csv:2:1: error: DBTMR is empty"),
        ("1,9,9,50,0.5,1,1", "DBWR is 50, not a rate"),
        ("", "the log has no moves"),
    ],
)
def test_a_wrong_log_is_named(kosumi, tmp_path, rows, message):
    (tmp_path / "log.csv").write_text(f"MoveNo,DBSN,DWSN,DBWR,DWWR,DBTMR,DWTMR\n{rows}")
    assert message in kosumi("analyze", "--log", tmp_path / "log.csv", status=1).stderr


def test_predict_and_games_info(kosumi, small):
    [info] = json_lines(kosumi("games", "info", SAMPLE, "--json"), "games-info")
    sample, lopsided = json_lines(kosumi("predict", SAMPLE, small, "--json"), "predict")
    assert info["moves"] == len(sample["played"]) == len(sample["top"])
    assert {len(set(top)) for top in sample["top"]} == {5}
    assert lopsided["win_rate"] < 0.2
    assert (
        "Ann (B) vs Bo (W), 9x9, komi 6.5, 16 moves, W+R" in kosumi("games", "info", small).stdout
    )


def test_strong_names_the_shipped_network_unless_a_file_has_that_name(
    kosumi, small, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    command = ["predict", small, "--json", "--weights", "strong"]
    assert kosumi(*command).stdout != kosumi(*command[:3]).stdout
    (tmp_path / "strong").write_text("no network")
    assert "strong: error: not Kosumi weights" in kosumi(*command, status=1).stderr


@pytest.mark.parametrize("options", [(), ("--weights", "strong")])
def test_the_network_predicts_professionals_moves_in_games_it_never_saw(kosumi, data, options):
    games = json_lines(kosumi("predict", data / "go" / "leesedol5", *options, "--json"), "predict")
    hits = [
        top[0] == move
        for game in games
        for top, move in zip(game["top"], game["played"], strict=True)
    ]
    assert sum(hits) / len(hits) > 0.33
