"""A short, seeded run of `fuzzing.py`."""

import random

import pytest
from fuzzing import TARGETS, fuzz, watched

from kosumi.kernel import KosumiError


@pytest.mark.parametrize("target", TARGETS)
def test_damaged_files_give_no_traceback_and_no_hang(target, tmp_path):
    outcomes, faults = fuzz(target, range(15 if target == "gtp" else 60), tmp_path)
    assert not faults, "\n".join(f"seed {seed}: {trace}" for seed, trace in faults)
    assert outcomes["accepted"], "the damage is too heavy to reach past the syntax"


def test_a_very_long_name_in_a_broken_rule_does_not_hang_the_editor(tmp_path):
    (file := tmp_path / "a.dl").write_text(f"a({'x' * 100_000},\n" + " " * 99)
    with watched(tmp_path), pytest.raises(KosumiError, match="expected a value"):
        TARGETS["editor"][0](file, random.Random(0))


def spin(file, choose):
    while file.read_text("latin-1") != "1 2":
        sum(range(10_000))


@pytest.mark.parametrize(
    ("read", "fault"),
    [(lambda file, _: {b"1 2": True}[file.read_bytes()], "KeyError"), (spin, "Hang")],
)
def test_the_fuzzer_notices_faults(read, fault, tmp_path, monkeypatch):
    monkeypatch.setitem(TARGETS, "frail", (read, {"a.txt": "1 2"}))
    monkeypatch.setattr("fuzzing.HANG_SECONDS", 0.05)
    assert fault in fuzz("frail", range(3), tmp_path)[1][0][1]
