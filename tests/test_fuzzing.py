"""A short, seeded run of `fuzzing.py`."""

import pytest
from fuzzing import TARGETS, fuzz


@pytest.mark.parametrize("target", TARGETS)
def test_damaged_files_give_no_traceback_and_no_hang(target, tmp_path):
    outcomes, faults = fuzz(target, range(15 if target == "gtp" else 100), tmp_path)
    assert not faults, "\n".join(f"seed {seed}: {trace}" for seed, trace in faults)
    assert outcomes["accepted"], "the damage is too heavy to reach past the syntax"
