"""The pages that walk through a project, followed to the letter."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import ROOT
from typer.testing import CliRunner

from kosumi.app.cli.main import app

BLOCK = re.compile(r"^```(shell-session|diff|prolog|text) ?(\S*)\n(.*?)^```", re.S | re.M)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.M)
TYPED = re.compile(r"^> (.*\n)", re.M)


def apply(edit, file):
    old, new = ("\n".join(re.findall(rf"^[{sign} ](.*)", edit, re.M)) for sign in "-+")
    text = file.read_text("utf-8")
    assert text.count(old) == 1
    file.write_text(text.replace(old, new), "utf-8")


def printed_by(command, typed, monkeypatch):
    program, *arguments = shlex.split(command)
    if program == "kosumi":
        result = CliRunner().invoke(app, arguments, typed, catch_exceptions=False)
        return result.stdout + re.sub("Compiling for this machine.*\n", "", result.stderr)
    copy = shutil.copytree if "-r" in arguments else shutil.copy
    {"cd": monkeypatch.chdir, "cp": copy}[program](*(a for a in arguments if a != "-r"))
    return ""


@pytest.mark.parametrize("page", ["tutorial", "workbooks", "testing"])
def test_each_command_prints_what_the_page_shows(page, tmp_path, monkeypatch):
    """A `diff FILE` block edits the file, and another block with a file's name is that file."""
    monkeypatch.chdir(tmp_path)
    blocks = BLOCK.findall((ROOT / "docs" / f"{page}.md").read_text("utf-8"))
    assert {"shell-session", "diff"} <= {language for language, _, _ in blocks}
    for language, name, code in blocks:
        if language == "diff":
            apply(code, Path(name))
        elif "." in name:
            Path(name).write_text(code, "utf-8")
        for command, shown in COMMAND.findall(code) if language == "shell-session" else ():
            printed = printed_by(command, "".join(TYPED.findall(shown)), monkeypatch)
            pattern = ".*".join(map(re.escape, TYPED.sub("", shown).split("…")))
            assert re.fullmatch(pattern, printed, re.DOTALL), f"$ {command}\n{printed}"
