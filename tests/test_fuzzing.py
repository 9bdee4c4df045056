"""A short, seeded run of `fuzzing.py`."""

import pytest
from fuzzing import TARGETS, fuzz


@pytest.mark.parametrize("target", TARGETS)
def test_damaged_files_give_no_traceback_and_no_hang(target, tmp_path):
    outcomes, faults = fuzz(target, range(15 if target == "gtp" else 60), tmp_path)
    assert not faults, "\n".join(f"seed {seed}: {trace}" for seed, trace in faults)
    assert outcomes["accepted"], "the damage is too heavy to reach past the syntax"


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
