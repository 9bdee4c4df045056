import pytest

from kosumi.engine.records.header import read_date, read_rank, read_result


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("1960-04-27,28", "1960-04-27"),
        ("2016/3/9", "2016-03-09"),
        ("20160309", "2016-03-09"),
        ("2016年3月9日", "2016-03-09"),
        ("２０１６년 ３월 ９일", "2016-03-09"),
        ("昭和14年9月28日", "1939-09-28"),
        ("9.3.2016", "2016-03-09"),
        ("3/19/2016", "2016-03-19"),
        ("03/09/2016", "2016"),
        ("March 9th, 2016", "2016-03-09"),
        ("Sun Dec 12 10:15:00 1999", "1999-12-12"),
        ("ca. 1665", "1665"),
        ("2015-02-30", "2015-02"),
        ("1924-00-00", "1924"),
        ("unknown", None),
    ],
)
def test_dates(text, date):
    assert read_date(text) == date


@pytest.mark.parametrize(
    ("text", "name", "standing"),
    [
        ("9P", "9p", "professional"),
        ("9 dan pro", "9p", "professional"),
        ("9d, Judan", "9p", "professional"),
        ("Meijin", None, "professional"),
        ("九段", "9d", "dan"),
        ("初段", "1d", "dan"),
        ("3단", "3d", "dan"),
        ("2d*", "2d", "dan"),
        ("6d ama", "6d", "amateur"),
        ("十五级", "15k", "amateur"),
        ("4 kyu?", "4k", "amateur"),
        ("NR", None, None),
    ],
)
def test_ranks(text, name, standing):
    assert read_rank(text)[::2] == (name, standing)


def test_levels_rise_with_strength():
    levels = [read_rank(rank).level for rank in ("30k", "2k", "1k", "1d", "9d", "1p", "9p")]
    assert levels == sorted(set(levels))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("W+Resign", "W+R"),
        ("B+2,5", "B+2.5"),
        ("W+1½", "W+1.5"),
        ("B+½", "B+0.5"),
        ("W+.5", "W+0.5"),
        ("Black wins by 3.5 points", "B+3.5"),
        ("Black resigns", "W+R"),
        ("White wins on time", "W+T"),
        ("黒中押し勝ち", "B+R"),
        ("白半目勝ち", "W+0.5"),
        ("黑胜1又3/4子", "B+3.5"),
        ("백 불계승", "W+R"),
        ("Jigo", "Draw"),
        ("Game suspended", "Void"),
        ("W+", "W+"),
        ("?", None),
    ],
)
def test_results(text, name):
    assert read_result(text).name == name
