import gzip
import io
import random
import tarfile
import zipfile

import pytest
from random_games import random_moves, record

from kosumi.base.errors import KosumiError
from kosumi.engine.points import gtp
from kosumi.engine.records.archives import find_records
from kosumi.engine.records.game import parse_games, read_games, scan_games
from kosumi.engine.records.outline import outline_of, outlines

GAME = b"(;SZ[9];B[ee])"
GIB = (
    "\\HS\n\\[GAMEBLACKNAME=이세돌 (3D)\\]\n\\[GAMEWHITENAME=Bo (2K)\\]\n"
    "\\[GAMEINFOMAIN=GRLT:1,ZIPSU:35,GONGJE:65\\]\n\\[GAMEDATE=2020- 6-14-12-00-00\\]\n\\HE\n"
    "\\GS\nINI 0 1 0 &4\nSTO 0 2 1 15 3\nSKI 0 3\nSTO 0 4 1 2 16\n\\GE\n"
)
NGF = (
    "Rated game\n19\nBo 7D*\nAnn 5D*\nplace\n0\n0\n6\n20170316 [09:51]\n5\n"
    "White wins by resign!\n2\nPMABBQEEQ\nPMACWDRRD\n"
)


def tar(members, mode="w:xz"):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=mode) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def test_records_are_found_in_folders_and_nested_archives(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("in.tar.xz", tar({"x/1.sgf": GAME, "._1.sgf": b"junk", "a.txt": b""}))
        archive.writestr("2.SGF", GAME)
    (tmp_path / "3.sgf.gz").write_bytes(gzip.compress(GAME))
    found = {name.removeprefix(f"{tmp_path}/"): data for name, data in find_records([tmp_path])}
    assert found == dict.fromkeys(["3.sgf.gz", "a.zip/in.tar.xz/x/1.sgf", "a.zip/2.SGF"], GAME)


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:bz2", "w:xz"])
def test_a_cut_off_archive_is_reported(tmp_path, mode):
    whole = tar({f"{n}.sgf": record(random_moves(n)).encode() for n in range(40)}, mode)
    (tmp_path / "games").write_bytes(whole[: len(whole) // 2])
    *_, last = find_records([tmp_path / "games"])
    assert "cut off" in last.first.cause


def test_the_size_limit_holds_for_what_is_unpacked(tmp_path):
    (tmp_path / "a.tgz").write_bytes(tar({"big.sgf": b" " * 2**21, "small.sgf": GAME}, "w:gz"))
    big, small = find_records([tmp_path / "a.tgz"], max_record_mb=1)
    assert "limit of 1 MB" in big.first.cause
    assert small.data == GAME


@pytest.mark.parametrize("cut", [";B[a", ";B[aa]", ";B[aa]C[a comm", "C[a comm"])
def test_a_broken_game_leaves_the_rest_of_its_collection(cut):
    quoting = "(;GM[1]PB[a]C[as in (;GM[1\\])];B[aa])"
    text = f"{quoting}\nsome prose\n(;GM[1]PB[b]{cut}\n(;GM[1]PB[c];B[cc])"
    first, broken, last = scan_games(text.encode(), "all.sgf")
    assert (first.header["PB"], last.header["PB"], last.number) == ("a", "c", 3)
    assert str(broken).startswith("all.sgf:3:")


@pytest.mark.parametrize(
    ("data", "header", "points"),
    [
        (GIB.encode("cp949"), "이세돌|3d ama|Bo|2020-06-14|W+3.5", ["Q16", "pass", "C3"]),
        (NGF.replace("\n", "\r\n").encode(), "Ann|5d ama|Bo|2017-03-16|W+R", ["Q16", "C3"]),
    ],
)
def test_tygem_and_wbaduk(data, header, points):
    [game] = parse_games(data)
    assert "|".join(game.header[name] for name in ("PB", "BR", "PW", "DT", "RE")) == header
    assert [gtp(move.point, 19) for move in game.moves] == points
    assert game.komi == 6.5
    with pytest.raises(KosumiError, match="cut off"):
        parse_games(data[:-11] if points[1] == "C3" else data[:-4])


def test_implied_handicap_stones_of_real_files(data):
    [game] = read_games(data / "go" / "sgf-wild" / "tygem-handicap3.gib")
    assert {gtp(step.point, 19) for step in game.steps if not step.is_move} == {"D4", "Q16", "D16"}


def test_the_quick_reader_agrees_with_the_general_one():
    choose = random.Random(0)
    for seed in range(400):
        games = [record(random_moves(seed, length=5), header="AB[aa:ab]") for _ in range(2)]
        data = bytearray("\n".join(games).encode())
        data[choose.randrange(len(data))] = choose.choice(b"()[]; \nBWatj\\")
        general = [
            g if isinstance(g, KosumiError) else outline_of(g) for g in scan_games(bytes(data), "g")
        ]
        quick, slow = (
            [
                str(one) if isinstance(one, KosumiError) else (one.head.header, one.steps.tolist())
                for one in some
            ]
            for some in (outlines(bytes(data), "g"), general)
        )
        assert quick == slow, data
