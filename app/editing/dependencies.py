"""A dependency graph laid out in rows, with what is read above what reads it."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

import networkx

WIDTH = 1040
_ROW, _GAP, _LETTER, _HALF_HEIGHT, _SWEEPS = 58, 10, 7.3, 12, 6


@dataclass
class Box:
    """`x` and `y` are its centre."""

    name: str
    label: str
    width: float
    x: float = WIDTH / 2
    y: float = 0


@dataclass(frozen=True)
class Drawing:
    """Each curve is an SVG path, by its source and target."""

    boxes: list[Box]
    curves: dict[tuple[str, str], str]
    height: float


def lay_out(nodes: Mapping[str, tuple[str, set[str]]]) -> Drawing:
    """Each node has a label, and the nodes that it reads."""
    graph = networkx.DiGraph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from((one, name) for name, (_, some) in nodes.items() for one in sorted(some))
    boxes = {name: Box(name, label, _width(label)) for name, (label, _) in nodes.items()}
    rows = _rows(graph, boxes)
    for number, row in enumerate(rows):
        for box in row:
            box.y = (number + 0.5) * _ROW
    for row in [*rows, *reversed(rows)] * _SWEEPS:
        for box in row:
            around = [boxes[name] for name in networkx.all_neighbors(graph, box.name)]
            if others := [other for other in around if other.y != box.y]:
                box.x = fmean([o.x for o in others], [1 / abs(o.y - box.y) for o in others])
        _spread(row)
    curves = {(one, other): _curve(boxes[one], boxes[other]) for one, other in graph.edges}
    return Drawing(list(boxes.values()), curves, len(rows) * _ROW)


def _width(name: str) -> float:
    letters = sum(1 if ord(letter) < 0x2E80 else 1.7 for letter in name)  # CJK is wider.
    return min(16 + _LETTER * letters, WIDTH - _GAP)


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
        is_full = rows and sum(box.width + _GAP for box in (*rows[-1], boxes[name])) > WIDTH
        if not rows or is_full or depth_of[rows[-1][0].name] != depth_of[name]:
            rows.append([])
        rows[-1].append(boxes[name])
    return rows


def _spread(row: list[Box]) -> None:
    """Moves boxes apart about their common centre, and into the page."""
    row.sort(key=lambda box: box.x)
    centre = fmean(box.x for box in row)
    _push(row, 1, -WIDTH)
    drift = fmean(box.x for box in row) - centre
    for box in row:
        box.x -= drift
    _push(row, 1, 0)
    _push(row[::-1], -1, WIDTH)


def _push(row: list[Box], direction: int, edge: float) -> None:
    for box in row:
        reach = direction * (box.width + _GAP) / 2
        box.x = max(box.x, edge + reach) if direction > 0 else min(box.x, edge + reach)
        edge = box.x + reach


def _curve(source: Box, target: Box) -> str:
    x, y, bend = source.x, source.y + _HALF_HEIGHT, _ROW * 0.45
    if source.y == target.y:  # Within a recursion: a loop below the row.
        points = [(x + 10, y), (x + 10, y + bend), (target.x - 10, y + bend), (target.x - 10, y)]
    else:
        to_x = target.x + max(min((x - target.x) / 8, target.width / 3), -target.width / 3)
        to_y = target.y - _HALF_HEIGHT
        points = [(x, y), (x, y + bend), (to_x, to_y - bend), (to_x, to_y)]
    return "M{}C{} {} {}".format(*(f"{x:.0f},{y:.0f}" for x, y in points))
