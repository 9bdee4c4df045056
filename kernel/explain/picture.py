"""An explanation as an SVG picture, with what each step rests on to its right."""

import html
import textwrap
import unicodedata

from kosumi.kernel.explain.outline import OutlineItem

_CHARACTER, _LINE, _PADDING, _GAP, _REACH, _MARGIN = 7.9, 17, 8, 10, 36, 16
_WRAP_AT = 44
_FILLS = {
    "rule": "#dbe9fb",
    "axiom": "#fbe8d8",
    "given": "#dff3df",
    "absent": "#fdf0d5",
    "aggregate": "#ebe1f7",
    "failure": "#fbdede",
    **dict.fromkeys(("fuzzy", "fuzzy_rule", "membership"), "#d8f2f0"),
}
_STYLE = (
    "text{font:13px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;fill:#1d2430;"
    "white-space:pre}.title{font-weight:bold}.note{fill:#535d6b}"
    "path{fill:none;stroke:#7b8594}g rect{stroke:#7b8594}"
)


def draw(root: OutlineItem) -> str:
    shapes: list[str] = []
    right, bottom = _place(root, _MARGIN, _MARGIN, shapes)
    width, height = round(right + _MARGIN), round(bottom + _MARGIN)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img"><title>{escaped(root.title)}</title>'
        f'<style>{_STYLE}</style><rect width="100%" height="100%" fill="white"/>\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )


def _place(node: OutlineItem, x: float, y: float, shapes: list[str]) -> tuple[float, float]:
    """Draw the node with its corner here, and its children beside it. Returns the far corner."""
    parts = (("title", node.title), ("sentence", node.sentence), ("note", ", ".join(node.notes)))
    lines = [(role, line) for role, text in parts for line in textwrap.wrap(text, _WRAP_AT)]
    width = 2 * _PADDING + _CHARACTER * max(text_columns(line) for _, line in lines)
    height = 2 * _PADDING + _LINE * len(lines)
    texts = "".join(
        f'<text class="{role}" x="{x + _PADDING:.0f}" y="{y + _PADDING + _LINE * row - 4:.0f}">'
        f"{escaped(line)}</text>"
        for row, (role, line) in enumerate(lines, 1)
    )
    shapes.append(
        f'<g><rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height}" rx="6" '
        f'fill="{_FILLS.get(node.kind, "#f1f2f4")}"/>{texts}</g>'
    )
    right, top, first_line = x + width, y, _PADDING + _LINE / 2
    for child in node.children:
        start = f"M{x + width:.0f} {y + first_line}"
        shapes.append(f'<path d="{start}h{_REACH / 2}V{top + first_line}h{_REACH / 2}"/>')
        child_right, child_bottom = _place(child, x + width + _REACH, top, shapes)
        right, top = max(right, child_right), child_bottom + _GAP
    return right, max(y + height, top - _GAP)


def text_columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def escaped(text: str) -> str:
    return html.escape("".join(c if c.isprintable() or c == "\u3000" else "\ufffd" for c in text))
