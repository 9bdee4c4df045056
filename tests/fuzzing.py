"""Feeds each of our parsers damaged files. A fault is a hang, or any exception but our own errors.

python tests/fuzzing.py --runs 5000 [--seed N] [TARGET...]
"""

import argparse
import io
import random
import re
import signal
import tempfile
import traceback
import warnings
import zipfile
from collections import Counter
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from fuzzing_samples import (
    FACTS,
    FACTS_RULES,
    GTP,
    RECORDS,
    RULES,
    SYSTEMS,
    TABLE_RULES,
    TABLES,
    TURTLE,
)
from support import TIP

from kosumi.app.tools.editing import completion, hover, navigation
from kosumi.app.tools.editing.formatting import formatted
from kosumi.app.tools.editing.workspace import Workspace
from kosumi.base.files import confined
from kosumi.base.text import decode
from kosumi.engine.records.game import parse_games
from kosumi.engine.replay import replay
from kosumi.kernel import FuzzyWarning, KosumiError, Limits, load, load_fml
from kosumi.kernel.fuzzy.checks import check_file

LIMITS = Limits(max_tuples=20_000, max_seconds=2, max_symbol_mb=1)
HANG_SECONDS = 10  # Of processor time, so that a busy machine is not taken for a hang.
_TOKEN = re.compile(rb"[\w.]+|\s+|.", re.S)
_EXTREMES = [b"0", b"-1", b"1", b"25", b"0.5", b"1e100", b"-1e100", b"1e-320", b"2147483648"]
_EXTREMES += [b"9223372036854775807", b"-9223372036854775808", b"INF"]
_NUMBERS = [
    *_EXTREMES,
    b"1e308",
    b"1e999",
    b"nan",
    b"inf",
    b"",
    b"9" * 5000,
    b"0x",
    b"1_0",
    "٣".encode(),
]
_NUMBERS += ["²".encode()]
_STRAYS = [b"\0", b"\xff\xfe", b"\xef\xbb\xbf", b"\x85", b"\r", b"\t", b"\n", "😀\u2028".encode()]
_STRAYS += [bytes([mark]) for mark in b"()[]{}<>\"'\\;:,.=#&%/*-"]


def mutated(data, choose):
    # Only values, so that most such files are run as well as read.
    if choose.random() < 0.3 and re.search(rb"(?<![\w.])\d", data):
        parts = re.split(rb"((?<![\w.])\d+(?:\.\d+)?)", data)
        for at in choose.choices(range(1, len(parts), 2), k=choose.randint(1, 3)):
            parts[at] = choose.choice(_EXTREMES)
        return b"".join(parts)
    for _ in range(choose.choice([1, 1, 1, 2, 3, 6])):
        parts = choose.choice([_TOKEN.findall] * 3 + [partial(bytes.splitlines, keepends=True)])(
            data
        )
        parts = parts or [b""]
        at, other = (choose.randrange(len(parts)) for _ in range(2))
        match choose.randrange(12):
            case 0:
                del parts[at : at + choose.choice([1, 1, 2, 9])]
            case 1:
                parts[at], parts[other] = parts[other], parts[at]
            case 2:
                parts.insert(at, parts[other] * choose.choice([1, 1, 2, 40, 1100]))
            case 3:
                parts.insert(at, choose.choice(_STRAYS) * choose.choice([1, 1, 1, 3000]))
            case 4:
                del parts[at:]
            case 5:
                parts[at] = bytes(
                    b ^ (choose.random() < 0.3) << choose.randrange(8) for b in parts[at]
                )
            case kind:  # Like for like, which gets past the syntax.
                pattern = rb"[\d.]*\d" if kind < 9 else rb"[A-Za-z_]\w*"
                alike = [i for i, part in enumerate(parts) if re.fullmatch(pattern, part)] or [at]
                news = _NUMBERS if kind < 9 else [parts[i] for i in alike]
                parts[choose.choice(alike)] = choose.choice(news)
        data = b"".join(parts)[:200_000]
    return data


def _twice(x: int) -> int:
    return x % 1000 * 2


def _rules(file, choose):
    with suppress(KosumiError):
        once = formatted(decode(file.read_bytes()), file)
        assert formatted(once, file) == once
    load(file, limits=LIMITS, functors={"twice": _twice}).run()


def _editor(file, choose):
    workspace = Workspace({file: decode(file.read_bytes())})
    lines = workspace.text(file).split("\n")
    navigation.outline(workspace, file)
    for line in choose.choices(range(len(lines)), k=4):
        place = (workspace, file, line, choose.randint(0, min(len(lines[line]), 99)))
        completion.complete(*place)
        if at := navigation.mention_at(*place):
            hover.hover(workspace, at)
            navigation.definitions(workspace, at)
            with suppress(navigation.RefusalError):
                navigation.rename(workspace, at, "fresh")
    formatted(workspace.text(file), file)


def _facts(file, choose):
    (rules := file.with_name("reader.dl")).write_text(FACTS_RULES[file.name])
    program = load(rules, limits=LIMITS)
    program.run({"r": file}) if file.suffix == ".csv" else program.run(facts_dir=file.parent)


def _table(file, choose):
    """What is read is written in another format, which is damaged and read in its turn."""
    program = load(file.with_name("reader.dl"), text=TABLE_RULES, limits=LIMITS)
    copy = file.with_name(f"copy.{choose.choice(['csv', 'json', 'xlsx', 'ods', 'parquet'])}")
    program.run({"r": file}).to_file("r", copy)
    if zipfile.is_zipfile(copy):
        with zipfile.ZipFile(copy) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        name = choose.choice([name for name in parts if re.search("sheet|content|Strings", name)])
        parts[name] = mutated(parts[name], choose)
        with zipfile.ZipFile(copy, "w") as archive:
            for name, part in parts.items():
                archive.writestr(name, part)
    else:
        copy.write_bytes(mutated(copy.read_bytes(), choose))
    with suppress(KosumiError):
        program.run({"r": copy})["r"]


def _fuzzy(file, choose):
    check_file(file, choose.random() < 0.2, LIMITS)
    system = load_fml(file)
    system.infer({name: [0, choose.uniform(-2, 12)] for name in system.inputs})
    with suppress(KosumiError):  # The format may be unable to express it.
        system.save(file.with_name("saved"), choose.choice(["fml", "old-fml", "fll", "fcl", "fis"]))


def _record(file, choose):
    for game in parse_games(file.read_bytes(), file.name):
        game.info()
        replay(game)


def _gtp(file, choose):
    from kosumi.app.go.engines import EngineChoice
    from kosumi.app.go.play.commands import Commands
    from kosumi.app.go.play.players import open_player
    from kosumi.app.go.play.server import Server

    if not _players:
        with confined(Path(__file__).parents[1]):
            _players.append(open_player(EngineChoice(threads=1), visits=2))
    out = io.StringIO()
    lines = b"\n".join(file.read_bytes().split(b"\n")[:60])
    Server(Commands(_players[0]), out, lambda _: None).serve(io.BytesIO(lines))
    assert re.fullmatch(r"([=?][^\n]*\n([^\n]+\n)*\n)*", out.getvalue())


_players = []
TARGETS = {
    "rules": (_rules, RULES),
    "editor": (_editor, RULES | {"a.ttl": TURTLE, "a.fml": SYSTEMS["fml"]["a.fml"]}),
    "facts": (_facts, FACTS),
    "tables": (_table, TABLES),
    **{name: (_fuzzy, samples) for name, samples in SYSTEMS.items()},
    **{name: (_record, {f"a.{name}": sample}) for name, sample in RECORDS.items()},
    "gtp": (_gtp, {"a.gtp": GTP}),
}


class Hang(BaseException):
    pass


@contextmanager
def watched(folder):
    def stop(*_):
        raise Hang

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    try:
        with confined(folder), warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            warnings.simplefilter("ignore", FuzzyWarning)
            yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def fuzz(target, seeds, folder):
    """How many files were accepted and refused; and for each fault, its seed and traceback."""
    read, samples = TARGETS[target]
    (folder / "tip.fml").write_text(TIP)
    for name, text in samples.items():  # Undamaged, each must be accepted. This compiles, too.
        (folder / name).write_text(text, "utf-8")
        with warnings.catch_warnings(action="ignore", category=FuzzyWarning):
            read(folder / name, random.Random(0))
        (folder / name).unlink()
    outcomes, faults = Counter(), {}
    for seed in seeds:
        choose = random.Random(seed)
        file = folder / choose.choice(list(samples))
        file.write_bytes(mutated(samples[file.name].encode(), choose))
        try:
            with watched(folder):
                read(file, choose)
            outcomes["accepted"] += 1
        except KosumiError as refusal:
            str(refusal)  # Showing the line can go wrong too.
            outcomes["refused"] += 1
        except (Exception, Hang) as fault:
            frames = traceback.extract_tb(fault.__traceback__)
            where = (type(fault), *(frame[:2] for frame in frames[-1:]))
            faults.setdefault(where, (seed, "".join(traceback.format_exception(fault, limit=-6))))
            outcomes["faulty"] += 1
        file.unlink()
    return outcomes, list(faults.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first run")
    wanted, failed = parser.parse_args(), False
    for target in wanted.targets or TARGETS:
        with tempfile.TemporaryDirectory() as scratch:
            seeds = range(wanted.seed, wanted.seed + wanted.runs)
            outcomes, faults = fuzz(target, seeds, Path(scratch))
        print(target, dict(outcomes), flush=True)
        for seed, trace in faults:
            print(f"--seed {seed} --runs 1 {target}\n{trace[-3000:]}", flush=True)
        failed |= bool(faults)
    raise SystemExit(failed)
