"""Bytes to text, for records whose `CA` property is missing, late or wrong."""

import codecs
import re

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DECLARED = re.compile(rb"(?<![A-Za-z])CA\s*\[\s*([\w.:-]+)\s*\]")
# Programs name the narrow standard and then write its Windows superset.
_SUPERSETS = {
    "ascii": "cp1252",
    "big5": "cp950",
    "euc_kr": "cp949",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "iso8859-1": "cp1252",
    "shift_jis": "cp932",
}
# The byte pairs of each encoding's everyday characters. Korean's range lies inside Chinese's, so
# it comes first and wins only when every character fits it.
_COMMON_PAIRS = {
    "cp949": rb"[\xa1\xb0-\xc8][\xa1-\xfe]",
    "gb18030": rb"[\xa1\xa3\xb0-\xd7][\xa1-\xfe]",
    "cp932": rb"[\x81-\x83\x88-\x98][\x40-\xfc]",
    "cp950": rb"[\xa1\xa4-\xc6][\x40-\x7e\xa1-\xfe]",
}
_LATIN_WORD = re.compile(rb"[A-Za-z][\x80-\xff]{1,2}(?![\x80-\xff])|[\xc0-\xff][a-z]{2}")


def decode(data: bytes) -> str:
    """The text of a record. Never fails: a byte that fits no reading is dropped."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "ignore")
    if data[:200].count(0) > len(data[:200]) // 3:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le", "ignore")
    # UTF-8 is tried before `CA`, since editors convert a file and leave the property as it was.
    text = data.decode("utf-8-sig", "replace")
    broken = text.count("\ufffd")
    declared = _declared(data)
    # A short Chinese name in GBK can happen to be UTF-8 too, for letters of no real language.
    if not broken and not (declared in _COMMON_PAIRS and max(text, default="") < "\u0800"):
        return text
    wide = len(text) - len(text.encode("ascii", "ignore"))
    # Servers cut long names in the middle of a character.
    if declared in (None, "utf-8") and wide >= 4 * broken:
        return text.replace("\ufffd", "")
    if declared in (None, "utf-8"):
        return data.decode(_guess(data), "ignore")
    return data.decode(declared, "ignore")


def _declared(data: bytes) -> str | None:
    found = _DECLARED.search(data)
    if not found:
        return None
    try:
        name = codecs.lookup(found[1].decode()).name
        keeps_ascii = b"(;B[aa])\\u".decode(name) == "(;B[aa])\\u"
    except (LookupError, ValueError):
        return None
    return _SUPERSETS.get(name, name) if keeps_ascii else None


def _guess(data: bytes) -> str:
    high_bytes = sum(byte >= 0x80 for byte in data)
    in_latin_words = sum(b >= 0x80 for word in _LATIN_WORD.findall(data) for b in word)
    if in_latin_words >= 0.75 * high_bytes:
        return "cp1252"
    pairs = re.findall(rb"[\x80-\xff].", data, re.DOTALL)
    common = {
        encoding: sum(re.fullmatch(pattern, pair) is not None for pair in pairs)
        for encoding, pattern in _COMMON_PAIRS.items()
    }
    best = max(common, key=common.__getitem__)
    return best if 2 * common[best] >= len(pairs) else "cp1252"
