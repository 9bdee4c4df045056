"""How soon an editor has its diagnostics on a long rule file, through the real server and a real
client; and how long parsing alone takes. Needs the `test` extra."""

import asyncio
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from kosumi.kernel.inspect.text import parse

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from lsp_client import editor

RULES, REPEATS = 1000, 5


def long_file(seed: int) -> str:
    """Each rule has a sentence, a degree, two joins, a negation and a comparison."""
    choose = random.Random(seed)
    lines = [f".decl r{i}(a: number, b: symbol, d: degree)" for i in range(RULES // 4 + 1)]
    for k in range(RULES):
        head = k // 4 + 1
        a, b, c = (choose.randrange(head) for _ in range(3))
        body = f"r{a}(x, s, d), r{b}(y, s, e), !r{c}(y, _, _), x < y + {k}"
        lines += [f"/// Rule {k} gives {{x}}.", f"r{head}(x, s, min(d, e)) :- {body}."]
    return "\n".join(lines) + "\n"


async def measure(folder: Path) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {}

    async def timed(what, step, has_errors):
        start = time.perf_counter()
        found = await step
        times.setdefault(what, []).append(time.perf_counter() - start)
        assert bool(found) == has_errors, (what, found)

    for seed in range(REPEATS):
        async with editor(folder) as user:
            text = long_file(seed)
            await timed("open, with a wrong name", user.open("a.dl", text + "b(1)."), True)
        async with editor(folder) as user:
            await timed("open, all checked", user.open("a.dl", text), False)
            for what, old, new in (
                ("type a syntax error", "y + 500.", "y + ."),
                ("type a type error", "y + 900.", "s + 900."),
                ("rename a declaration", ".decl r3(", ".decl q3("),
                ("add a line at the top", ".decl r0(", "\nb(1).\n.decl r0("),
            ):
                await timed(what, user.edit("a.dl", old, new), True)
                await timed("put it right", user.edit("a.dl", new, old), False)
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        times = asyncio.run(measure(Path(folder)))
    text = long_file(0)
    for _ in range(REPEATS):
        start = time.perf_counter()
        parse(text, "a.dl")
        times.setdefault("parsing alone", []).append(time.perf_counter() - start)
    print(f"{f'{RULES:,} rules, in ms':28} median   worst")
    for what, some in times.items():
        print(f"{what:28} {statistics.median(some) * 1000:6.0f} {max(some) * 1000:7.0f}")


if __name__ == "__main__":
    main()
