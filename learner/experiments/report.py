"""An experiment's points as a CSV file, plots and one HTML page."""

import csv
import io
import statistics
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from kosumi.base.wording import counted
from kosumi.base.writing import write_file, writing
from kosumi.learner.experiments.folds import TRAINING
from kosumi.learner.experiments.plan import InductionPlan, Plan
from kosumi.learner.experiments.trial import Point


class _Measures(NamedTuple):
    """The field that curves run along, its title, each column's title and format, and the plots."""

    size: str
    along: str
    columns: Mapping[str, tuple[str, str]]
    plots: Mapping[str, str]


_OF_EXPLAINING = _Measures(
    "examples",
    "Examples learned from",
    {
        "coverage": ("Coverage", ".1%"),
        "rules": ("Rules", ".1f"),
        "learned_ms": ("CPU ms", ".2f"),
        "theory_ms": ("Theory's CPU ms", ".2f"),
        "learned_steps": ("Steps", ",.0f"),
        "theory_steps": ("Theory's steps", ",.0f"),
        "learning_seconds": ("Learning, s", ".1f"),
    },
    {
        "coverage": "Share of the theory's facts given in full",
        "rules": "Rules kept",
        "learned_ms": "CPU ms for one example, matching included",
        "learned_steps": "Executor steps for one example",
    },
)
_OF_PLAYING = _OF_EXPLAINING._replace(
    columns={"won": ("Games won", ".0%"), **_OF_EXPLAINING.columns},
    plots={"won": "Games won against the player with no learned rules", **_OF_EXPLAINING.plots},
)
_OF_FOLDS = _Measures(
    "percent",
    "Percent of the other folds' rows learned from",
    {
        "accuracy": ("Accuracy", ".1%"),
        "recall": ("Recall", ".1%"),
        "precision": ("Precision", ".1%"),
        "error": ("Root mean squared error", ".4g"),
        "rules": ("Rules", ".1f"),
        "learning_seconds": ("Learning, s", ".2f"),
    },
    {
        "accuracy": "Accuracy",
        "recall": "Share of the true rows given",
        "error": "Root mean squared error",
        "rules": "Rules",
    },
)


def write_report(plan: Plan | InductionPlan, points: Sequence[Any], out: Path) -> Path:
    with writing(out / "results.csv") as file:
        fields = [name for name in points[0]._fields if name != "won" or _has_games(points)]
        table = [fields, *(point[: len(fields)] for point in points)]
        csv.writer(file, lineterminator="\n").writerows(table)
    plots = {name: _plot(points, name) for name in _measures(points).plots}
    for name, picture in plots.items():
        write_file(out / f"{name}.svg", picture)
    template = (files("kosumi.learner.experiments") / "report.html").read_text("utf-8")
    header, *rows = _table(points)
    page = jinja2.Template(template, autoescape=True).render(
        plan=plan,
        goals=[goal.name for goal in plan.loaded.goals] if isinstance(plan, Plan) else [],
        header=header,
        rows=rows,
        plots=[picture[picture.index("<svg") :] for picture in plots.values()],
        **_mishaps(points),
    )
    write_file(out / "index.html", page)
    return out / "index.html"


def summary_lines(points: Sequence[Any]) -> Iterator[str]:
    table, mishaps = [row[:5] for row in _table(points)], _mishaps(points)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for name, *cells in table:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
    if "exceeded" in mishaps:
        yield f"Facts that exceed the theory: {mishaps['exceeded']}"
    elif mishaps["stopped"]:
        yield f"Searches stopped by max_seconds: {mishaps['stopped']}"


def _mishaps(points: Sequence[Any]) -> dict[str, int]:
    if not isinstance(points[0], Point):
        return {"stopped": sum(point.stopped for point in points if point.variant == TRAINING)}
    exceeded = sum(point.exceeded or 0 for point in points)
    return {"exceeded": exceeded, "stopped": sum(point.learned_ms is None for point in points)}


def _has_games(points: Sequence[Any]) -> bool:
    return any(isinstance(point, Point) and point.won is not None for point in points)


def _measures(points: Sequence[Any]) -> _Measures:
    """Of folds, only those that this learner has."""
    if isinstance(points[0], Point):
        return _OF_PLAYING if _has_games(points) else _OF_EXPLAINING
    had = {name for point in points for name, value in point._asdict().items() if value is not None}
    columns = {name: column for name, column in _OF_FOLDS.columns.items() if name in had}
    plots = {name: title for name, title in _OF_FOLDS.plots.items() if name in had}
    return _OF_FOLDS._replace(columns=columns, plots=plots)


def _sizes(points: Sequence[Any]) -> list[int]:
    return sorted({getattr(point, _measures(points[:1]).size) for point in points})


def _table(points: Sequence[Any]) -> Iterator[list[str]]:
    size, columns = _sizes(points)[-1], _measures(points).columns
    after = counted(size, "example") if isinstance(points[0], Point) else f"{size}% of the rows"
    yield [f"After {after}", *(title for title, _ in columns.values())]
    for variant in dict.fromkeys(point.variant for point in points):
        cells, count = [], len(_values(points, variant, size, "seed"))
        for name, (_, form) in columns.items():
            found = _spread(points, variant, size, name)
            shown = [format(value, form) for value in found or ()]
            cells.append(" ± ".join(shown[:count]) or "none")
        yield [variant, *cells]


def _values(points: Sequence[Any], variant: str, size: int, name: str) -> list[Any]:
    along = _measures(points[:1]).size
    own = [getattr(p, name) for p in points if (p.variant, getattr(p, along)) == (variant, size)]
    # A fold with no true row, say, has no recall, which does not spoil that of the others.
    return own if isinstance(points[0], Point) else [one for one in own if one is not None]


def _spread(
    points: Sequence[Any], variant: str, size: int, name: str
) -> tuple[float, float] | None:
    """The mean over the seeds and folds, and the standard deviation."""
    own = _values(points, variant, size, name)
    if not own or None in own:
        return None
    return statistics.fmean(own), statistics.stdev(own) if len(own) > 1 else 0


def _plot(points: Sequence[Any], name: str) -> str:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullLocator, PercentFormatter

    figure = Figure((6.4, 4.2), layout="constrained")
    axes, sizes = figure.subplots(), _sizes(points)
    for variant in dict.fromkeys(point.variant for point in points):
        line = [(size, *found) for size in sizes if (found := _spread(points, variant, size, name))]
        xs, means = [at[0] for at in line], [at[1] for at in line]
        if variant != points[0].variant:
            axes.plot(xs, means, marker=".", linewidth=1, label=variant)
            continue
        axes.plot(xs, means, "k", marker="o", linewidth=2.2, label=variant, zorder=3)
        lows, highs = ([end(_values(points, variant, x, name)) for x in xs] for end in (min, max))
        axes.fill_between(xs, lows, highs, color="k", alpha=0.12, linewidth=0)
    if name.startswith("learned"):
        theory = statistics.fmean(getattr(p, name.replace("learned", "theory")) for p in points)
        axes.axhline(theory, color="k", linestyle="--", linewidth=1, label="the theory")
    measures = _measures(points)
    if measures.columns[name][1].endswith("%"):
        axes.set_ylim(0, 1.02)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        values = [value for point in points if (value := getattr(point, name))]
        if values and max(values) > 20 * min(values):
            axes.set_yscale("log")
        else:
            axes.set_ylim(bottom=0)
    axes.set(xscale="log", xlabel=measures.along, title=measures.plots[name])
    axes.set_xticks(sizes, [*map(str, sizes)])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(alpha=0.25)
    figure.legend(loc="outside lower center", ncols=4, fontsize="small", frameon=False)
    text = io.StringIO()
    with rc_context({"svg.hashsalt": name, "svg.fonttype": "none"}):
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()
