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
_REAL_WORD = re.compile("[A-Za-z][\xc0-\u024f]|[\xc0-\u024f][a-z]|[А-я]{3}")
# What GBK gives when it happens to be UTF-8 too: letters that no language writes together.
_NO_LANGUAGE = re.compile("[\x80-\x9f\u025a-\u02b8\u0460-\u048f\u0500-\u052f]")


def decode(data: bytes) -> str:
    """The text of a record. Never fails: a byte that fits no reading is dropped."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "ignore")
    if data[:200].count(0) > len(data[:200]) // 3:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le", "ignore")
    # UTF-8 is tried before `CA`, since editors convert a file and leave the property as it was.
    text = data.decode("utf-8-sig", "replace")
    if text.isascii():
        return text
    broken, declared = text.count("\ufffd"), _declared(data)
    if not broken and not _is_utf8_by_chance(text, declared):
        return text
    wide = len(text) - len(text.encode("ascii", "ignore"))
    # Servers cut long names in the middle of a character.
    if broken and wide >= (4 if declared in (None, "utf-8") else 10) * broken:
        return text.replace("\ufffd", "")
    from kosumi.engine.records.charsets import ENCODINGS, likeliest

    if declared is None or declared in ("utf-8", *ENCODINGS):
        declared = likeliest(data, declared)
    return data.decode(declared, "ignore")


def _is_utf8_by_chance(text: str, declared: str | None) -> bool:
    if declared == "utf-8" or max(text) >= "\u0800" or _REAL_WORD.search(text):
        return False
    return declared in ("gb18030", "cp949", "cp950") or bool(_NO_LANGUAGE.search(text))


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
