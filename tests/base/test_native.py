import itertools
import math
import os
import subprocess
import sys

import numpy as np
import pytest

from kosumi.base import machine_code
from kosumi.base.native import Bytes, Floats, Ints, Words, high_product, native

STEPS = (3, -1, 4)


def mixed(a: int, b: int) -> int:
    total, other = (a // b, a % b) if b else (abs(a), ~a)
    for i in range(5, -3, -2):
        if i in (1, 3) or not -4 < a <= 7:
            continue
        total += STEPS[i % 3] * max(a, b, 0)
        if total > 50 and b != 2:
            break
    while other > 3:
        other >>= 1
    return total * 8 + other


def curve(x: float, n: int) -> float:
    y = math.ldexp(x, n) / 3 if n else -x
    return min(math.exp(-abs(y)), 0.5) + math.floor(y) + int(y) + math.pow(abs(x), 1.5)


@native
def widen(text: Bytes, count: int, ints: Ints, floats: Floats) -> int:
    for i in range(count):
        ints[i] -= text[i]
        floats[i] = ints[i] / 2
    words: Words = text[1:]
    return high_product(words[0], -1)


def test_compiled_code_gives_what_python_does():
    integers = [*itertools.product((-9, -4, 0, 5, 7, 2**40), (-3, 0, 2, 11))]
    floats = [*itertools.product((-2.5, 0.0, 0.3, 1e9), (-2, 0, 3))]
    for function, cases in ((mixed, integers), (curve, floats)):
        assert [*itertools.starmap(native(function), cases)] == [function(*one) for one in cases]


def test_pointers_read_and_write_items_of_their_width():
    text, ints, floats = b"\xff\x02\x00\x00\x00\x00\x00\x00\x01", np.ones(2, np.int32), np.zeros(2)
    assert widen(text, 2, ints, floats) == 2**56 + 1
    assert (ints.tolist(), floats.tolist()) == ([-254, -1], [-127, -0.5])


def test_other_systems_leave_the_linking_to_llvm(monkeypatch):
    monkeypatch.setattr(machine_code, "_addresses", {})
    monkeypatch.setattr(machine_code, "_link_elf", lambda code: os.stat(""))  # noqa: PTH116
    assert native(curve)(0.3, 3) == curve(0.3, 3)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere LLVM links the code")
def test_the_cache_serves_until_it_is_stale_damaged_or_out_of_reach(tmp_path):
    def run(factor, cache=tmp_path):
        (tmp_path / "scale.py").write_text(
            "import sys\nfrom kosumi.base.native import native\n"
            f"@native\ndef scale(x: int) -> int:\n    return {factor} * x\n"
            "print(scale(7), 'llvmlite' in sys.modules)"
        )
        environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
        command = [sys.executable, tmp_path / "scale.py"]
        return subprocess.check_output(command, env=environment, text=True).strip()

    assert [run(2), run(2), run(3)] == ["14 True", "14 False", "21 True"]
    [stored] = (tmp_path / "kosumi" / "code").iterdir()
    stored.write_bytes(stored.read_bytes()[:-9])
    assert [run(3), run(3, cache=tmp_path / "scale.py")] == ["21 True", "21 True"]
