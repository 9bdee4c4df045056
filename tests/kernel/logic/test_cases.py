"""The rule language, as folders under `cases/` that the real command runs. A folder holds:

    rules.dl      the program, with any `R.facts` and other files that it reads
    R.csv         the rows expected of each output relation, in any order
    messages.txt  each error and warning expected, as `LINE[:COLUMN] SEVERITY CODE some words`
    flags.txt     more arguments for `kosumi run`

A case with no `messages.txt` must give no message. A new case needs no code.
"""

import re
import shlex
from pathlib import Path

import pytest

from kosumi.kernel import load

CASES = Path(__file__).parent / "cases"
FOLDERS = sorted(file.parent for file in CASES.rglob("rules.dl"))
MESSAGE = re.compile(
    r"^\S[^\n]*?:(\d+:\d+): (error|warning): ([^\n]*\[([a-z-]+)\](?:\n .*)*)", re.M
)


def lines(file):
    return file.read_text("utf-8").split("\n")[:-1] if file.exists() else []


def rows_in(folder):
    return {file.stem: sorted(lines(file)) for file in folder.glob("*.csv")}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda f: f.relative_to(CASES).as_posix())
def test_case(kosumi, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(folder)
    messages = [line.split(" ", 3) for line in lines(folder / "messages.txt")]
    rows = rows_in(folder)
    assert messages or rows
    flags = shlex.split(" ".join(lines(folder / "flags.txt")))
    fails = any(severity == "error" for _, severity, *_ in messages)
    printed = kosumi("run", "rules.dl", "-D", tmp_path, *flags, status=int(fails)).stderr

    found = MESSAGE.findall(printed)
    assert len(found) == len(messages), printed
    for (place, severity, text, code), (at, *kind) in zip(found, messages, strict=True):
        assert f"{place}:".startswith(f"{at}:"), printed
        assert [severity, code] == kind[:2], printed
        assert "".join(kind[2:]) in text
    assert rows_in(tmp_path) == rows

    result = load("rules.dl").run(facts_dir=".") if rows and not flags else {}
    for name in rows.keys() & result:
        for row in result[name][:1]:
            assert result.why(f"{name}({', '.join('_' * len(row))})").to_json()["holds"]
