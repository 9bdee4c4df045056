"""A dependency graph laid out in rows, with what is read above what reads it.

The edges that leave a node share one *lane* between the boxes of each row that they pass.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean

import networkx

from kosumi.kernel.explain.picture import text_columns

_PAGE, _FULL_ROW, _MOST_LANES, _SWEEPS = 1040, 800, 3000, 8
_ROW, _LETTER, _HALF_HEIGHT = 58, 7.3, 12


@dataclass(eq=False)
class Box:
    """`x` and `y` are its centre. A lane is a box with no width."""

    name: str
    label: str
    width: float
    row: int = 0
    x: float = _PAGE / 2
    neighbours: set["Box"] = field(default_factory=set)

    @property
    def y(self) -> float:
        return (self.row + 0.5) * _ROW


@dataclass(frozen=True)
class Drawing:
    """Each curve is an SVG path, by its source and target."""

    boxes: list[Box]
    curves: dict[tuple[str, str], str]
    width: float
    height: float


def lay_out(nodes: Mapping[str, tuple[str, set[str]]]) -> Drawing:
    """Each node has a label, and the nodes that it reads."""
    graph = networkx.DiGraph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from((one, name) for name, (_, some) in nodes.items() for one in sorted(some))
    boxes = {name: Box(name, label, _width(label)) for name, (label, _) in nodes.items()}
    rows = _rows(graph, boxes)
    routes = _routes([(boxes[one], boxes[other]) for one, other in graph.edges], rows)
    width = max([_PAGE, *(sum(box.width + 6 for box in row) for row in rows)])
    for row in [*rows, *reversed(rows)] * _SWEEPS:
        for box in (box for box in row if box.neighbours):
            box.x = fmean(other.x for other in box.neighbours)
        _spread(row, width)
    curves = {(route[0].name, route[-1].name): _curve(route) for route in routes}
    return Drawing(list(boxes.values()), curves, width, len(rows) * _ROW)


def _width(label: str) -> float:
    return 16 + _LETTER * text_columns(label)


def _rows(graph: "networkx.DiGraph[str]", boxes: Mapping[str, Box]) -> list[list[Box]]:
    """A recursion shares a row, and an input stands just above its first reader."""
    cycles = networkx.condensation(graph)
    levels = networkx.topological_generations(cycles)
    depths = {node: depth for depth, level in enumerate(levels) for node in level}
    for node in (node for node in cycles if not cycles.in_degree(node)):
        depths[node] = min((depths[reader] - 1 for reader in cycles[node]), default=0)
    rows: list[list[Box]] = []
    depth_of = {name: depths[node] for name, node in cycles.graph["mapping"].items()}
    for name in sorted(graph, key=depth_of.__getitem__):
        is_full = rows and sum(box.width for box in (*rows[-1], boxes[name])) > _FULL_ROW
        if not rows or is_full or depth_of[rows[-1][0].name] != depth_of[name]:
            rows.append([])
        rows[-1].append(boxes[name])
        boxes[name].row = len(rows) - 1
    return rows


def _routes(edges: list[tuple[Box, Box]], rows: list[list[Box]]) -> list[list[Box]]:
    """Adds the lanes to the rows. A graph that would need too many has straight edges."""
    passed = dict.fromkeys((a, row) for a, b in edges for row in range(a.row + 1, b.row))
    lanes = {key: Box("", "", 0, key[1]) for key in passed if len(passed) <= _MOST_LANES}
    for lane in lanes.values():
        rows[lane.row].append(lane)
    routes = [
        [a, *(lanes[a, row] for row in range(a.row + 1, b.row) if lanes), b] for a, b in edges
    ]
    for one, other in (pair for route in routes for pair in itertools.pairwise(route)):
        if one.row != other.row:
            one.neighbours.add(other)
            other.neighbours.add(one)
    return routes


def _spread(row: list[Box], width: float) -> None:
    """Moves boxes apart about their common centre, and into the page."""
    row.sort(key=lambda box: round(box.x, 6))
    gap = min(24, (width - sum(box.width for box in row)) / len(row))
    centre = fmean(box.x for box in row)
    _push(row, 1, -width, gap)
    drift = fmean(box.x for box in row) - centre
    for box in row:
        box.x -= drift
    _push(row, 1, 0, gap)
    _push(row[::-1], -1, width, gap)


def _push(row: list[Box], direction: int, edge: float, gap: float) -> None:
    for box in row:
        reach = direction * (box.width + gap) / 2
        box.x = max(box.x, edge + reach) if direction > 0 else min(box.x, edge + reach)
        edge = box.x + reach


def _curve(route: list[Box]) -> str:
    source, target, bend = route[0], route[-1], _ROW * 0.35
    x, y = source.x, source.y + _HALF_HEIGHT
    if source.row == target.row:  # Within a recursion: a loop below the row.
        x, to_x, low = x + 10, target.x - 10, y + bend
        return f"M{x:.0f},{y:.0f}C{x:.0f},{low:.0f} {to_x:.0f},{low:.0f} {to_x:.0f},{y:.0f}"
    path = f"M{x:.0f},{y:.0f}"
    for box in route[1:]:
        to_x = box.x + max(min((x - box.x) / 8, box.width / 3), -box.width / 3)
        to_y = box.y - _HALF_HEIGHT
        path += f"C{x:.0f},{y + bend:.0f} {to_x:.0f},{to_y - bend:.0f} {to_x:.0f},{to_y:.0f}"
        x, y = to_x, box.y + _HALF_HEIGHT
        path += f"V{y:.0f}" * (box is not target)
    return path
