"""Promises about the project as a whole."""

import re
import shlex
import subprocess
import sys
import tomllib

import pytest
from support import ROOT


def test_every_package_and_data_file_is_in_the_wheel():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    patterns = [pattern for some in settings["package-data"].values() for pattern in some]
    for folder in settings["package-dir"].values():
        for file in (ROOT / folder).rglob("*.*"):
            if file.suffix == ".py":
                assert (
                    ".".join(["kosumi", *file.parent.relative_to(ROOT).parts])
                    in settings["packages"]
                )
            elif "__pycache__" not in file.parts:
                assert any(file.match(pattern) for pattern in patterns), file


def test_the_weights_are_small():
    sizes = [file.stat().st_size for file in (ROOT / "engine" / "network").glob("*.npz")]
    assert 0 < sum(sizes) < 5_000_000


def test_help_loads_nothing_heavy():
    code = "import sys, kosumi.app.cli.main; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "typer" in loaded.stdout.split()
    assert not {"numba", "numpy", "torch"} & set(loaded.stdout.split())


PAGES = "tutorial rules types relations explanations sessions python fuzzy learning induction"


@pytest.mark.parametrize("page", ["README", *(f"docs/{name}" for name in PAGES.split())])
def test_the_examples_in_the_docs_run(page, tmp_path, program, kosumi, monkeypatch):
    """A `prolog` block is `rules.dl`, and with `more` adds to it. A `text NAME` block is that file.

    A `console` block shows commands and all that they print; `…` there stands for any text.
    """
    monkeypatch.chdir(tmp_path)
    for folder in ("rulesets", "samples"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    text, rules, names = (ROOT / f"{page}.md").read_text("utf-8"), "", {}
    blocks = re.findall(r"^```(prolog|python|console|text) ?(\S*)\n(.*?)^```", text, re.S | re.M)
    assert blocks
    for language, name, code in blocks:
        if language == "prolog":
            rules = rules + code if name == "more" else code
            assert not program(rules).warnings
        elif language == "python":
            exec(code, names)
        elif language == "text" and name:
            (tmp_path / name).write_text(code, "utf-8")
        elif language == "console":
            for command, shown in re.findall(r"^\$ kosumi (.*)\n((?:(?!\$).*\n)*)", code, re.M):
                pattern = ".*".join(map(re.escape, shown.split("…")))
                printed = kosumi(*shlex.split(command)).stdout
                assert re.fullmatch(pattern, printed, re.DOTALL), printed
