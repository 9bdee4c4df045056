"""`induce` beside Popper, on ten of Popper's tasks.

    python benchmarks/induction.py POPPER_FOLDER POPPER_PYTHON [--seed N] [--keep FOLDER] [TASK...]

A seeded fifth of each task's true and false examples is held out from both. Kosumi gets the body
predicates' facts and types, with every value a symbol; Popper gets its whole bias, and `--noisy` on
the noisy tasks. Each side is one process on one core, with 60 s of CPU time from its start, and
prints each better program with the CPU time so far. SWI-Prolog scores Popper's programs and the
kernel ours. A side's time is when it first had a program as accurate as Popper's last. With
`--keep`, Popper's results are kept there, and a second run goes on from them.
"""

import argparse
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from kosumi.kernel import load

TASKS = (
    *("trains1", "trains4", "zendo1", "zendo3", "kinship-ancestor", "imdb3"),
    *("iggp-minimal-decay-next-value", "iggp-coins-next-cell"),
    *("noisy-alzheimer_acetyl", "noisy-alzheimer_toxic"),
)
SECONDS = 60

OURS = f"""
import json, signal, sys, time
from kosumi.learner.induction import induce

def show(rules):
    print(json.dumps([time.process_time(), rules]), flush=True)

signal.signal(signal.SIGPROF, signal.default_int_handler)
signal.setitimer(signal.ITIMER_PROF, {SECONDS} - time.process_time())
folder, goal = sys.argv[1:]
options = dict(facts_dir=folder, held_out=0, max_seconds=1e9, on_better=show)
found = induce(f"{{folder}}/rules.dl", goal, **options)
show([rule.text for rule in found.rules])
"""

# Popper's clock becomes CPU time. Its solver's own limit is in wall time, so that is stretched by
# the load. It has 10 s more to combine its rules after the limit, and is then killed.
POPPER = f"""
import json, resource, sys, time
resource.setrlimit(resource.RLIMIT_CPU, ({SECONDS + 10},) * 2)
start = time.monotonic()
from popper import loop, state, util

def show(program, *_):
    rules = [util.format_rule(util.order_rule(rule, settings)) for rule in util.order_prog(program)]
    print(json.dumps([time.process_time(), rules]), flush=True)

class Settings(util.Settings):
    anytime_timeout = property(
        lambda _: util.ANYTIME_TIMEOUT * (time.monotonic() - start) / time.process_time(),
        lambda *_: None,
    )

time.time, state.print_incomplete_solution = time.process_time, show
folder, noisy = sys.argv[1:]
files = dict(zip(("bk_file", "ex_file", "bias_file"), util.load_kbpath(folder)))
settings = Settings(timeout={SECONDS}, noisy=noisy == "True", **files)
show(loop.popper(settings)[0] or [])
"""


def atoms(text):
    """Each fact's name and arguments. An argument that has brackets stays one value."""
    for name, inside in re.findall(
        r"(\w+)\(((?:[^().]|\([^.]*?\))*)\)\s*\.", re.sub("%.*", "", text)
    ):
        yield (
            name,
            [a.strip() for a in re.findall(r"(?:[^,()]|\((?:[^()]|\([^()]*\))*\))+", inside)],
        )


def convert(task, folder, seed):
    """Writes the training part in both languages. Gives the goal, and the held-out examples."""
    bias = list(atoms((task / "bias.pl").read_text()))
    arities = {a[0]: int(a[1]) for kind, a in bias if kind in ("head_pred", "body_pred")}
    [goal] = [a[0] for kind, a in bias if kind == "head_pred"]
    types = {a[0]: re.findall(r"\w+", a[1]) for kind, a in bias if kind == "type"}
    lines = [
        f".type {t.title()} <: symbol" for t in sorted({t for ts in types.values() for t in ts})
    ]
    facts = {name: [] for name in arities}
    for name, arguments in atoms((task / "bk.pl").read_text()):
        if arities.get(name) == len(arguments):
            facts[name].append(arguments)
    for name, arity in arities.items():
        own = [t.title() for t in types[name]] if name in types else ["symbol"] * arity
        lines.append(f".decl {name}({', '.join(f'x{i}: {t}' for i, t in enumerate(own))})")
        lines.append(f".input {name}" * (name != goal))
    examples = sorted(
        set(re.findall(r"(?m)^(pos|neg)\(\w+\((.*)\)\)\.", (task / "exs.pl").read_text()))
    )
    random.Random(seed).shuffle(examples)
    held_out, training = [], []
    for sign, name in (("pos", goal), ("neg", f"{goal}.not")):
        own = [example for example in examples if example[0] == sign]
        cut = round(len(own) / 5)
        held_out, training = held_out + own[:cut], training + own[cut:]
        facts[name] = [inside.split(",") for _, inside in own[cut:]]
    for name, rows in facts.items():
        (folder / f"{name}.facts").write_text("".join("\t".join(row) + "\n" for row in rows))
    (folder / "rules.dl").write_text("\n".join(lines) + "\n")
    (folder / "exs.pl").write_text("".join(f"{s}({goal}({inside})).\n" for s, inside in training))
    for name in ("bk.pl", "bias.pl"):
        shutil.copy(task / name, folder)
    return goal, held_out


def programs(*command, cwd=None):
    """Each printed program, after the CPU seconds at which it came."""
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, cwd=cwd)
    if done.returncode > 0:
        sys.exit(done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("[")]


def run_ours(folder, goal, held_out):
    def accuracy(rules):
        (folder / "out.dl").write_text((folder / "rules.dl").read_text() + "\n".join(rules))
        given = set(map(",".join, load(folder / "out.dl").run(facts_dir=folder)[goal]))
        return statistics.fmean((row in given) == (sign == "pos") for sign, row in held_out)

    found = programs(sys.executable, "-c", OURS, folder, goal)
    return [(seconds, accuracy(rules), rules) for seconds, rules in found]


def run_popper(options, folder, goal, held_out):
    is_noisy = folder.name.startswith("noisy")
    found = programs(options.python, "-c", POPPER, folder, is_noisy, cwd=options.popper)
    found, arity = found or [[SECONDS, []]], held_out[0][1].count(",") + 1
    lines = [f"example({sign}, [{row}])." for sign, row in held_out]
    for i, (_, rules) in enumerate(found):
        lines += [f":- table p{i}/{arity}.", f"p{i}({','.join('_' * arity)}) :- fail."]
        lines += [re.sub(rf"\b{goal}\(", f"p{i}(", rule) for rule in rules]
        is_right = f"example(S, A), G =.. [p{i}|A], (G -> S = pos ; S = neg)"
        lines.append(f":- aggregate_all(count, ({is_right}), N), print(N), nl.")
    (folder / "score.pl").write_text(":- consult(bk).\n" + "\n".join(lines) + "\n")
    swipl = shutil.which("swipl", path=options.python.parent) or "swipl"
    counts = subprocess.run(
        [swipl, "-q", "-g", "halt", "score.pl"], capture_output=True, cwd=folder
    )
    pairs = zip(found, counts.stdout.split(), strict=True)
    return [(seconds, int(count) / len(held_out), rules) for (seconds, rules), count in pairs]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("popper", type=Path)
    parser.add_argument("python", type=Path)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--keep", type=Path)
    options, rows = parser.parse_intermixed_args(), []
    print(f"{'':30} held out     accuracy       s to Popper's score    s in all")
    print(f"{'':30}     rows   ours  Popper     ours  Popper  ratio   ours Popper")
    with tempfile.TemporaryDirectory() as temporary:
        for name in options.tasks:
            folder = (options.keep or Path(temporary)).absolute() / str(options.seed) / name
            folder.mkdir(parents=True, exist_ok=True)
            goal, held_out = convert(options.popper / "examples" / name, folder, options.seed)
            if not (kept := folder / "popper.json").exists():
                kept.write_text(json.dumps(run_popper(options, folder, goal, held_out)))
            both = run_ours(folder, goal, held_out), json.loads(kept.read_text())
            (folder / "ours.json").write_text(json.dumps(both[0]))
            ours, theirs = (side[-1][1] for side in both)
            times = [next((s for s, a, _ in side if a >= theirs - 1e-9), SECONDS) for side in both]
            rows.append((ours, theirs, times[1] / times[0]))
            print(
                f"{name:30} {len(held_out):8} {ours:6.1%} {theirs:7.1%} {times[0]:8.2f} "
                f"{times[1]:7.2f} {rows[-1][2]:6.1f} {both[0][-1][0]:6.1f} {both[1][-1][0]:6.1f}",
                flush=True,
            )
    ours, theirs, ratios = zip(*rows, strict=True)
    print(
        f"mean accuracy: {statistics.fmean(ours):.1%}, and Popper's {statistics.fmean(theirs):.1%}"
    )
    print(f"sooner by {statistics.geometric_mean(ratios):.1f} times, in the geometric mean")


if __name__ == "__main__":
    main()
