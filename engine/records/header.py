"""Dates, ranks, komi and results, from the many ways in which records spell them."""

import calendar
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_MONTH = re.compile(
    r"(?<![a-z])(?:(jan)|(feb)|(m[aä]r)|(a[pv]r)|(ma[yi])|(jun)|(jul)|(aug)|(sep)|(o[ck]t)|(nov)"
    r"|(de[cz]))"
)
_ERAS = {"明治": 1867, "大正": 1911, "昭和": 1925, "平成": 1988, "令和": 2018, "民國": 1911}
_ERA_YEAR = re.compile(f"({'|'.join(_ERAS)})\\s*([0-9]{{1,3}}|元)")
_GAP = r"\s*[-/.:年년月월]\s*"
_YEAR_FIRST = re.compile(rf"(?<!\d)(\d{{4}}){_GAP}(\d\d?)(?!\d)(?:{_GAP}(\d\d?)(?!\d))?")
_PACKED = re.compile(r"(?<!\d)([12]\d{3})(\d\d)(\d\d)(?:\d{4}|\d{6})?(?!\d)")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)\s*([-/.])\s*(\d\d?)\s*\2\s*(\d{4})(?!\d)")
_YEAR = re.compile(r"(?<![\d:+])(?:[012]\d{3}|[1-9]\d\d(?![\d]|th))(?![\d:])")
_DAY = re.compile(r"(?<![\d:])\d\d?(?![\d:])")

_NUMERALS = {name: value for value, name in enumerate("一二三四五六七八九", 1)} | {"初": 1, "초": 1}
_NUMERAL = re.compile(f"([{''.join(_NUMERALS)}]?)(十?)([{''.join(_NUMERALS)}]?)(?=[段级級단])")
_GRADE = re.compile(
    r"(?<!\d)(\d\d?)\s*-?\s*(?:(p(?:ro)?)|(d(?:an)?|段|단)|(k(?:yu)?|gup|级|級|급)|(a))(?![a-z])"
)
_AMATEUR = re.compile(r"\bama|student|insei|アマ|业余|業餘|院生|아마|연구생")
_PROFESSIONAL = re.compile(r"\bpro\b|professional|\bp\d|职业|職業|プロ|프로")
_TITLE = re.compile(
    r"kisei|meijin|honinbo|judan|oza|tengen|gosei|ryusei|saikyo|kakusei|okan|myeongin|guksu"
    r"|mingren|tianyuan|\bcup\b|棋聖|名人|本因坊|王座|天元|碁聖"
)
_BEST_AMATEUR = 9

_WINNER = re.compile(
    r"(?<![a-z])(?:(b|black|schwarz|noir)|(w|white|weiss|blanc))(?![a-z])|([黑黒흑])|([白백])"
)
_ENDINGS = {
    "time": ("T", r"\+\s*t\b|time|时间|時間|超时|시간"),
    "forfeit": ("F", r"\+\s*f\b|forfeit|default|bye|反則|不戦|犯规|반칙|기권"),
    "resignation": ("R", r"\+\s*r\b|\bres|中盘|中盤|中押|불계"),
}
_LOSER_NAMED = re.compile(r"^\W*\w+\s+(?:resign|los[est]|forfeit|ran out|timed)|负|負|패")
_TOTALS = re.compile(r"w\w*\s+(\d+(?:\.\d+)?),?\s+b\w*\s+(\d+(?:\.\d+)?)")
_DRAW = re.compile(r"^(?:0|=|d)$|jigo|draw|\btie\b|持碁|ジゴ|和棋|무승부|빅")
_VOID = re.compile(r"void|unfinished|suspended|no result|not played|both lost|無勝負|打掛|打ち掛")
_FRACTION = re.compile(r"(?<![\d.,])([13])/([24])(?!\d)")
_DECIMAL = re.compile(r"\d{1,6}(?:[.,]\d+)?|\.\d+")
_HALF = re.compile("半|반")
_NO_KOMI = re.compile(r"^(?:none|null|\?|-|)$|なし")
# Unicode's plain form of 6½ would read as 61/2.
_SIGNS = str.maketrans({"½": " 1/2", "¼": " 1/4", "¾": " 3/4", "⁄": "/", "−": "-", "–": "-"})


class Rank(NamedTuple):
    """`level` orders ranks: 1k is 0, 1d is 1 and 1p is 10. A bare dan has the standing "dan",
    since old records give it to professionals and servers to amateurs.
    """

    name: str | None = None
    level: int | None = None
    standing: str | None = None


class Outcome(NamedTuple):
    """`name` is as the SGF standard writes it."""

    name: str | None = None
    winner: str | None = None
    ending: str | None = None
    margin: float | None = None


def read_date(text: str) -> str | None:
    """The first day, as `2016-03-09`. Only what is certain: `03/09/2016` gives `2016`."""
    text = _ERA_YEAR.sub(_western_year, _plain(text))
    if found := _YEAR_FIRST.search(text) or _PACKED.search(text):
        return _date(int(found[1]), int(found[2]), int(found[3] or 0))
    if found := _YEAR_LAST.search(text):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        if found[2] == "." or first > 12 or first == second:
            return _date(year, second, first)
        return _date(year, first, second) if second > 12 else _date(year)
    if not (found := _YEAR.search(text)):
        return None
    month, day = _MONTH.search(text), _DAY.search(text)
    return _date(int(found[0]), (month and month.lastindex) or 0, int(day[0]) if day else 0)


@lru_cache(maxsize=4096)
def read_rank(text: str) -> Rank:
    """Of a pair's ranks, the first. A title alone makes a professional of no known grade."""
    text = _NUMERAL.sub(_arabic, _plain(text).partition("&")[0]).replace("shodan", "1d")
    grade = _GRADE.search(re.sub(r"\bp(\d)\b", r"\1p", text))
    is_amateur = bool(_AMATEUR.search(text) or (grade and (grade[4] or grade[5])))
    is_professional = bool(
        _PROFESSIONAL.search(text) or _TITLE.search(text) or (grade and grade[2])
    )
    standing = "amateur" if is_amateur else "professional" if is_professional else None
    if not grade or not (number := int(grade[1])):
        return Rank(standing=standing)
    if grade[4]:
        return Rank(f"{number}k", 1 - number, standing)
    if grade[2] or standing == "professional":
        return Rank(f"{number}p", _BEST_AMATEUR + number, "professional")
    return Rank(f"{number}d", min(number, _BEST_AMATEUR), standing or "dan")


@lru_cache(maxsize=4096)
def read_result(text: str) -> Outcome:
    text = _plain(text).strip()
    if totals := _TOTALS.fullmatch(text):
        lead = float(totals[2]) - float(totals[1])
        text = f"{'b' if lead > 0 else 'w'}+{abs(lead):g}" if lead else "draw"
    side = _WINNER.search(text)
    if not side:
        if _DRAW.search(text):
            return Outcome("Draw", None, "draw", 0.0)
        return Outcome("Void", None, "void") if _VOID.search(text) else Outcome()
    is_black = bool(side[1] or side[3]) != bool("+" not in text and _LOSER_NAMED.search(text))
    winner, rest = "B" if is_black else "W", text[side.end() :].partition("(")[0]
    for ending, (letter, pattern) in _ENDINGS.items():
        if re.search(pattern, rest):
            return Outcome(f"{winner}+{letter}", winner, ending)
    margin = _margin(rest)
    if margin:
        return Outcome(f"{winner}+{margin:g}", winner, "points", margin)
    return Outcome(f"{winner}+", winner)


def read_komi(text: str) -> float | None:
    """As it is written: `6,5`, `6½`, `6 1/2` and `6目半` are all 6.5. None if it is unclear."""
    text = _plain(text).strip()
    if _NO_KOMI.search(text):
        return 0.0
    amount, numbers = _amount(text), _DECIMAL.findall(_FRACTION.sub("", text))
    if (
        len(set(numbers)) > 1
        or not (numbers or amount)
        or re.search("[一二三四五六七八九十]", text)
    ):
        return None
    return -amount if re.search(r"-\s*[\d.]|逆", text) else amount


def _amount(text: str) -> float:
    """The first number, with any fraction that is written out."""
    whole, part = _DECIMAL.search(_FRACTION.sub("", text)), _FRACTION.search(text)
    amount = float(whole[0].replace(",", ".")) if whole else 0.0
    return amount + (int(part[1]) / int(part[2]) if part else 0.5 * bool(_HALF.search(text)))


def _margin(text: str) -> float:
    margin = _amount(re.sub(r"(?<=[+ ])(?=,\d)", "0", text))
    # A Chinese count is in stones, each worth two points.
    return 2 * margin if re.search("子|zi|stone", text) or margin % 0.5 == 0.25 else margin


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text[:200].translate(_SIGNS)).lower()


def _western_year(found: re.Match[str]) -> str:
    return str(_ERAS[found[1]] + (1 if found[2] == "元" else int(found[2])))


def _arabic(found: re.Match[str]) -> str:
    first, last = _NUMERALS.get(found[1], 0), _NUMERALS.get(found[3], 0)
    return str(((first or 1) * 10 + last if found[2] else first) or "")


def _date(year: int, month: int = 0, day: int = 0) -> str | None:
    if not year:
        return None
    if not 1 <= month <= 12:
        return f"{year:04}"
    is_real = 1 <= day <= calendar.monthrange(year, month)[1]
    return f"{year:04}-{month:02}" + (f"-{day:02}" if is_real else "")
