"""Promises about the project as a whole."""

import ast
import re
import subprocess
import sys
import tomllib

import pytest
from support import ROOT

MAY_IMPORT = {
    "schemas": set(),
    "rulesets": set(),
    "kernel": {"schemas"},
    "engine": set(),
    "learner": {"schemas", "rulesets", "kernel", "engine"},
    "app": {"schemas", "rulesets", "kernel", "engine", "learner"},
}


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_those_below_it(folder):
    imported = set()
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imported |= {prefix + alias.name for alias in node.names}
    ours = {name.split(".")[1] for name in imported if name.startswith("kosumi.")}
    assert ours <= MAY_IMPORT[folder] | {folder}


def test_every_package_and_data_file_is_in_the_wheel():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    patterns = [pattern for some in settings["package-data"].values() for pattern in some]
    for folder in MAY_IMPORT:
        for file in (ROOT / folder).rglob("*.*"):
            if file.suffix == ".py":
                assert (
                    ".".join(["kosumi", *file.parent.relative_to(ROOT).parts])
                    in settings["packages"]
                )
            elif "__pycache__" not in file.parts:
                assert any(file.match(pattern) for pattern in patterns), file


def test_the_weights_are_small():
    assert (ROOT / "engine" / "network" / "default.onnx").stat().st_size < 5_000_000


def test_help_loads_nothing_heavy():
    code = "import sys, kosumi.app.cli.main; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "typer" in loaded.stdout.split()
    assert not {"numba", "numpy", "torch", "lark", "onnxruntime"} & set(loaded.stdout.split())


@pytest.mark.parametrize("page", ["README.md", "docs/rules.md", "docs/python.md"])
def test_the_examples_in_the_docs_run(page, tmp_path, program, monkeypatch):
    """Each `prolog` block is a whole program, and a `python` block uses the one above it."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rulesets").symlink_to(ROOT / "rulesets")
    blocks = re.findall(
        r"```(prolog|python)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL
    )
    assert blocks
    for language, code in blocks:
        if language == "prolog":
            assert not program(code).warnings
        else:
            exec(code, {})
