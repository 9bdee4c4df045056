"""An experiment's points as a CSV file, plots and one HTML page."""

import csv
import io
import statistics
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from kosumi.base.wording import counted
from kosumi.base.writing import write_file, writing
from kosumi.learner.experiments.plan import Plan
from kosumi.learner.experiments.trial import ALL_STEPS, Point

# Each measure's title and format.
_COLUMNS = {
    "coverage": ("Coverage", ".1%"),
    "rules": ("Rules", ".1f"),
    "learned_ms": ("CPU ms", ".2f"),
    "theory_ms": ("Theory's CPU ms", ".2f"),
    "learned_steps": ("Steps", ",.0f"),
    "theory_steps": ("Theory's steps", ",.0f"),
    "learning_seconds": ("Learning, s", ".1f"),
}
_AXES = {
    "coverage": "Share of the theory's facts given in full",
    "rules": "Rules kept",
    "learned_ms": "CPU ms for one example, matching included",
    "learned_steps": "Executor steps for one example",
}


def write_report(plan: Plan, points: Sequence[Point], out: Path) -> Path:
    with writing(out / "results.csv") as file:
        csv.writer(file, lineterminator="\n").writerows([Point._fields, *points])
    plots = {name: _plot(points, name) for name in _AXES}
    for name, picture in plots.items():
        write_file(out / f"{name}.svg", picture)
    template = (files("kosumi.learner.experiments") / "report.html").read_text("utf-8")
    header, *rows = _table(points)
    page = jinja2.Template(template, autoescape=True).render(
        plan=plan,
        goals=[goal.name for goal in plan.loaded.goals],
        header=header,
        rows=rows,
        plots=[picture[picture.index("<svg") :] for picture in plots.values()],
        exceeded=sum(point.exceeded or 0 for point in points),
        stopped=sum(point.learned_ms is None for point in points),
    )
    write_file(out / "index.html", page)
    return out / "index.html"


def summary_lines(points: Sequence[Point]) -> Iterator[str]:
    table = [row[:5] for row in _table(points)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for name, *cells in table:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
    yield f"Facts that exceed the theory: {sum(point.exceeded or 0 for point in points)}"


def _table(points: Sequence[Point]) -> Iterator[list[str]]:
    size, seeds = max(point.examples for point in points), len({point.seed for point in points})
    yield [f"After {counted(size, 'example')}", *(title for title, _ in _COLUMNS.values())]
    for variant in dict.fromkeys(point.variant for point in points):
        cells = []
        for name, (_, form) in _COLUMNS.items():
            found = _spread(points, variant, size, name)
            shown = [format(value, form) for value in found or ()]
            cells.append(" ± ".join(shown[:seeds]) or "none")
        yield [variant, *cells]


def _values(points: Sequence[Point], variant: str, size: int, name: str) -> list[Any]:
    return [getattr(p, name) for p in points if (p.variant, p.examples) == (variant, size)]


def _spread(
    points: Sequence[Point], variant: str, size: int, name: str
) -> tuple[float, float] | None:
    """The mean over the seeds, and the standard deviation."""
    own = _values(points, variant, size, name)
    if None in own:
        return None
    return statistics.fmean(own), statistics.stdev(own) if len(own) > 1 else 0


def _plot(points: Sequence[Point], name: str) -> str:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullLocator, PercentFormatter

    figure = Figure((6.4, 4.2), layout="constrained")
    axes, sizes = figure.subplots(), sorted({point.examples for point in points})
    for variant in dict.fromkeys(point.variant for point in points):
        line = [(size, *found) for size in sizes if (found := _spread(points, variant, size, name))]
        xs, means = [at[0] for at in line], [at[1] for at in line]
        if variant != ALL_STEPS:
            axes.plot(xs, means, marker=".", linewidth=1, label=variant)
            continue
        axes.plot(xs, means, "k", marker="o", linewidth=2.2, label=variant, zorder=3)
        lows, highs = ([end(_values(points, variant, x, name)) for x in xs] for end in (min, max))
        axes.fill_between(xs, lows, highs, color="k", alpha=0.12, linewidth=0)
    if name.startswith("learned"):
        theory = statistics.fmean(getattr(p, name.replace("learned", "theory")) for p in points)
        axes.axhline(theory, color="k", linestyle="--", linewidth=1, label="the theory")
    if name == "coverage":
        axes.set_ylim(0, 1.02)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        values = [value for point in points if (value := getattr(point, name))]
        if values and max(values) > 20 * min(values):
            axes.set_yscale("log")
        else:
            axes.set_ylim(bottom=0)
    axes.set(xscale="log", xlabel="Examples learned from", title=_AXES[name])
    axes.set_xticks(sizes, [*map(str, sizes)])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(alpha=0.25)
    figure.legend(loc="outside lower center", ncols=4, fontsize="small", frameon=False)
    text = io.StringIO()
    with rc_context({"svg.hashsalt": name, "svg.fonttype": "none"}):
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()
