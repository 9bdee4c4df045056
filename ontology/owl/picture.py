"""An ontology's layers as SVG: the domain, a column for each category, and its concepts below.

The annotations `layer`, `isPartOf`, `attribute`, `operation` and `association` say where a class
goes and what it shows. Without them, the top classes are the categories, and each class hangs from
the first that classification puts just above it.
"""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kosumi.kernel.explain.picture import escaped, text_columns
from kosumi.ontology.owl.entities import CLASS, Entities
from kosumi.ontology.owl.graph import Graph
from kosumi.ontology.owl.hierarchy import Hierarchy, classify
from kosumi.ontology.owl.terms import NOTHING, TYPE, is_literal, literal_parts

_CHARACTER, _LINE, _PADDING, _GAP, _INDENT, _BETWEEN, _MARGIN = 7.3, 16, 6, 8, 22, 74, 16
_WRAP_AT, _LEFT, _BAND, _DEEPEST = 40, 104, 76, 12
_STYLE = """
text{font:12px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;fill:#1d2430}
.name{font-weight:bold}.operation{fill:#1c5b36}.note{fill:#535d6b}
g rect{stroke:#7b8594;fill:white}path{fill:none;stroke:#4d5766}
.kind{marker-end:url(#kind)}.part{marker-end:url(#part)}
.association{stroke:#b3541e;stroke-dasharray:4 3;marker-end:url(#association)}
"""
_MARKERS = {
    "kind": '<path d="M0 1L10 6L0 11z" style="fill:white"/>',
    "part": '<path d="M0 6L5 2L10 6L5 10z" style="fill:#4d5766"/>',
    "association": '<path d="M3 2L10 6L3 10" style="stroke:#b3541e"/>',
}
_LAYERS = {"domain": "#dbe9fb", "category": "#fdf0d5", "concept": "#eef7ee"}
_LEGEND = {"kind": "is-kind-of", "part": "is-part-of", "association": "association"}


@dataclass(eq=False)
class _Box:
    """`link` is its relation to the box that it hangs from."""

    lines: list[tuple[str, str]]
    tip: str = ""
    link: str = "kind"
    children: list["_Box"] = field(default_factory=list)
    x: float = 0
    y: float = 0
    right: float = 0

    @property
    def width(self) -> float:
        return 2 * _PADDING + _CHARACTER * max(text_columns(line) for _, line in self.lines)

    @property
    def height(self) -> float:
        return 2 * _PADDING + _LINE * len(self.lines)


def _annotation(graph: Graph, name: str) -> str:
    """The annotation of this name in the namespace that has `layer`."""
    for term in (p for p in graph.by_predicate if p.endswith(("#layer>", "/layer>"))):
        if "owl:AnnotationProperty" in graph.objects(term, TYPE):
            return f"{term.removesuffix('layer>')}{name}>"
    return ""


def draw(graph: Graph) -> str:
    entities = Entities(graph)
    stated = graph.pairs(_annotation(graph, "layer"))
    layers = {s: literal_parts(o)[0] for s, o in stated if is_literal(o)}
    boxes = {c: _box(entities, c) for c in entities.classes if layers.get(c) != "domain"}
    title = entities.names.text(next(iter(graph.members("owl:Ontology")), ""), "rdfs:label")
    domain = _Box([("name", title or Path(graph.files[0]).stem)])
    columns = _columns(graph, classify(entities, graph.limits), boxes, layers)
    links: list[tuple[str, str]] = []
    x, bottom = float(_LEFT), 3.0 * _BAND
    for column in columns:
        placed = _place(column, x, links)
        x = max(box.right for box in placed) + _BETWEEN
        bottom = max(bottom, placed[-1].y + placed[-1].height + _MARGIN)
    width = round(max(x, 640, domain.width + 2 * _LEFT))
    domain.x, domain.y = (_LEFT + width - _BETWEEN - domain.width) / 2, 20
    domain.right, middle = domain.x + domain.width, domain.x + domain.width / 2
    for column in columns:
        start = f"M{(column.x + column.right) / 2:.0f} {column.y:.0f}"
        links.append(("kind", f"{start}V{_BAND + 6}H{middle:.0f}V{domain.y + domain.height:.0f}"))
    links += [("association", _curve(boxes[a], boxes[b])) for a, b in _associations(graph, boxes)]
    shapes = [*_bands(width, bottom), *(f'<path class="{kind}" d="{d}"/>' for kind, d in links)]
    shapes += map(_drawn, [domain, *(c for c in columns if not c.tip), *boxes.values()])
    for i, (kind, words) in enumerate(_LEGEND.items()):
        shapes.append(f'<path class="{kind}" d="M{_LEFT + 170 * i} {bottom + 20:.0f}h40"/>')
        shapes.append(_text("note", _LEFT + 170 * i + 48, bottom + 24, words))
    markers = "".join(
        f'<marker id="{name}" markerWidth="12" markerHeight="12" refX="10" refY="6" orient="auto">'
        f"{shape}</marker>"
        for name, shape in _MARKERS.items()
    )
    height = round(bottom + 40)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" '
        f'viewBox="0 0 {width} {height}"><title>{escaped(domain.lines[0][1])}</title>'
        f"<style>{_STYLE}</style><defs>{markers}</defs>\n" + "\n".join(shapes) + "\n</svg>\n"
    )


def _box(entities: Entities, class_: str) -> _Box:
    graph = entities.graph

    def name(term: str) -> str:
        return entities.names.shown(term).strip("'")

    attributes = [p for p in graph.subjects(class_, "rdfs:domain") if p[0] == "<"]
    attributes += graph.objects(class_, _annotation(graph, "attribute"))
    stated = graph.objects(class_, _annotation(graph, "operation"))
    operations = [literal_parts(o)[0] for o in stated if is_literal(o)]
    texts = {
        "attribute": ", ".join(map(name, attributes)),
        "operation": " ".join(f"{one.rpartition(' ')[2]}()" for one in operations),
    }
    lines = [(role, line) for role, text in texts.items() for line in textwrap.wrap(text, _WRAP_AT)]
    tip = entities.entity(class_, CLASS).comment or class_[1:-1]
    return _Box(
        [*(("name", line) for line in textwrap.wrap(name(class_), _WRAP_AT) or [""]), *lines], tip
    )


def _columns(
    graph: Graph, hierarchy: Hierarchy, boxes: dict[str, _Box], layers: dict[str, str]
) -> list[_Box]:
    """Hangs each box from another, never in a circle, and gives the categories."""
    parents: dict[str, str] = {}
    for class_, box in boxes.items():
        wholes = graph.objects(class_, _annotation(graph, "isPartOf"))
        stated = graph.objects(class_, "rdfs:subClassOf")
        above = sorted(hierarchy.parents(class_), key=lambda parent: parent not in stated)
        if above == [NOTHING]:
            box.lines.append(("note", "can have no member"))
            above = stated
        elif others := above[1:] + hierarchy.equivalents(class_):
            words = ("also below " if o in above else "the same as " for o in others)
            notes = (
                w + boxes[o].lines[0][1] for w, o in zip(words, others, strict=True) if o in boxes
            )
            box.lines += [("note", note) for note in notes]
        for parent in wholes + above if layers.get(class_) != "category" else ():
            top = parent
            while top in parents:
                top = parents[top]
            if parent in boxes and top != class_:
                parents[class_], box.link = parent, "part" if parent in wholes else "kind"
                boxes[parent].children.append(box)
                break
    tops = [box for class_, box in boxes.items() if class_ not in parents]
    lone = [box for box in tops if not box.children]
    if len(lone) < 4:
        return tops
    return [*(box for box in tops if box.children), _Box([("name", "Thing")], children=lone)]


def _place(category: _Box, x: float, links: list[tuple[str, str]]) -> list[_Box]:
    """The column's boxes from top to bottom, each given its place."""
    category.x, category.y = x, _BAND + 26
    placed, y = [category], max(2.0 * _BAND + 14, category.y + category.height + 24)
    pending = [(child, category, 1) for child in reversed(category.children)]
    while pending:
        box, parent, depth = pending.pop()
        box.x, box.y = x + _INDENT * min(depth, _DEEPEST), y
        y += box.height + _GAP + 8 * bool(box.children)
        end = f"H{parent.x + _INDENT / 2:.0f}V{parent.y + parent.height:.0f}"
        links.append((box.link, f"M{box.x:.0f} {box.y + 14:.0f}{end}"))
        placed.append(box)
        pending += [(child, box, depth + 1) for child in reversed(box.children)]
    right = max(box.x + box.width for box in placed)
    for box in placed:
        box.right = right
    return placed


def _associations(graph: Graph, boxes: dict[str, _Box]) -> list[tuple[str, str]]:
    pairs = [(c, d) for p, c in graph.pairs("rdfs:domain") for d in graph.objects(p, "rdfs:range")]
    pairs += graph.pairs(_annotation(graph, "association"))
    return [(c, d) for c, d in dict.fromkeys(pairs) if c in boxes and d in boxes]


def _curve(a: _Box, b: _Box) -> str:
    start, end = a.y + 20, b.y + 9
    reach = min(20 + abs(end - start) / 7, _BETWEEN)
    x1, bend1 = (a.x, -reach) if b.right < a.right else (a.right, reach)
    x2, bend2 = (b.x, -reach) if a.right < b.right else (b.right, reach)
    bends = f"{x1 + bend1:.0f} {start:.0f} {x2 + bend2:.0f} {end:.0f}"
    return f"M{x1:.0f} {start:.0f}C{bends} {x2:.0f} {end:.0f}"


def _bands(width: int, bottom: float) -> Iterator[str]:
    yield '<rect width="100%" height="100%" fill="white"/>'
    for i, (name, fill) in enumerate(_LAYERS.items()):
        top = i * _BAND
        yield f'<rect y="{top}" width="{width}" height="{bottom - top:.0f}" fill="{fill}"/>'
        yield _text("note", _MARGIN, top + 32, name)
        yield _text("note", _MARGIN, top + 48, "layer")


def _drawn(box: _Box) -> str:
    texts = (
        _text(role, box.x + _PADDING, box.y + _PADDING + _LINE * row - 4, line)
        for row, (role, line) in enumerate(box.lines, 1)
    )
    size = f'width="{box.right - box.x:.0f}" height="{box.height:.0f}"'
    frame = f'<rect x="{box.x:.0f}" y="{box.y:.0f}" {size} rx="4"/>'
    return f"<g><title>{escaped(box.tip)}</title>{frame}{''.join(texts)}</g>"


def _text(role: str, x: float, y: float, text: str) -> str:
    return f'<text class="{role}" x="{x:.0f}" y="{y:.0f}">{escaped(text)}</text>'
