"""A position as text and as SVG."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from rich.text import Text

from kosumi.base.jit import Array
from kosumi.engine.points import GTP_COLUMNS

if TYPE_CHECKING:
    from kosumi.app.go.life.judge import Judgement

TEXT_KEY = "X Black, O White; x and o are dead; + is Black's ground and - White's"
_STONES = {"B": ("X", "#161616"), "W": ("O", "#f8f7f3")}
_GROUND = {"B": "+", "W": "-"}


def life_color(degree: float) -> tuple[int, int, int]:
    """From red through amber to green."""
    return round(215 - 175 * degree**3), round(50 + 125 * min(1.6 * degree, 1)), 45


def board_text(position: Array, size: int, marks: Mapping[int, tuple[str, str]]) -> Text:
    """`marks` has a character and a style for each point that is not drawn plainly."""
    letters = f"   {' '.join(GTP_COLUMNS[:size])}"
    text = Text(letters + "\n")
    for row in range(size):
        text.append(f"{size - row:2}")
        for point in range(row * size, (row + 1) * size):
            text.append(" ").append(*marks.get(point, (".XO"[position[point]], "")))
        text.append(f" {size - row}\n")
    return text.append(letters)


def life_text(judgement: "Judgement") -> Text:
    marks = {point: (_GROUND[color], "dim") for point, color in judgement.rows("surrounded")}
    for group in judgement.groups:
        letter, style = (
            _STONES[group.color][0],
            "bold rgb({},{},{})".format(*life_color(group.degree)),
        )
        marks |= dict.fromkeys(group.stones, (letter.lower() if group.is_dead else letter, style))
    return board_text(judgement.position, judgement.size, marks)


def life_svg(judgement: "Judgement") -> str:
    """Each group is shaded by its life, and shows that degree, in percent, on its first stone."""
    side = judgement.size + 1.2
    box = f'viewBox="-1.3 -0.9 {side:g} {side:g}" width="{36 * side:.0f}" height="{36 * side:.0f}"'
    font = 'font-family="sans-serif" font-size="0.4" text-anchor="middle"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {box} {font}>',
        f'<rect x="-1.3" y="-0.9" width="{side:g}" height="{side:g}" rx="0.25" fill="#e3c07f"/>',
        *_lines(judgement.size),
        *_groups(judgement),
    ]
    for point, color in judgement.rows("surrounded"):
        y, x = divmod(point, judgement.size)
        if not judgement.position[point]:
            square = f'x="{x - 0.14:g}" y="{y - 0.14:g}" width="0.28" height="0.28"'
            parts.append(f'<rect {square} fill="{_STONES[color][1]}"/>')
    return "\n".join([*parts, "</svg>\n"])


def move_svg(
    stones: Mapping[int, str], size: int, move: tuple[int, str], ringed: list[int], cropped: bool
) -> str:
    """The stones, by their colours, and the move as stone 1. `cropped` shows only its area."""
    point, color = move
    top, left, bottom, right = -0.9, -1.3, size + 0.3, size - 0.1
    if cropped:
        rows, columns = zip(*(divmod(p, size) for p in (point, *ringed)), strict=True)
        top, left = (max(min(some) - 2, 0) - 0.5 for some in (rows, columns))
        bottom, right = (min(max(some) + 2, size - 1) + 0.5 for some in (rows, columns))
    x, y, width, height = (f"{n:g}" for n in (left, top, right - left, bottom - top))
    box, place = f'viewBox="{x} {y} {width} {height}"', f'width="{width}" height="{height}"'
    font = 'font-family="sans-serif" font-size="0.4" text-anchor="middle"'
    parts = [
        f'<svg role="img" aria-label="Go diagram" {box} {font}>',
        f'<svg x="{x}" y="{y}" {place} {box}><rect x="{x}" y="{y}" {place} fill="#e3c07f"/>',
        *_lines(size),
    ]
    for p, whose in {**stones, point: color}.items():
        ring = ' stroke="#d73a2d" stroke-width="0.12"' * (p in ringed)
        look = f'r="0.44" fill="{_STONES[whose][1]}"{ring}'
        parts.append(f'<circle cx="{p % size}" cy="{p // size}" {look}/>')
    ink = f'font-size="0.65" fill="{_STONES["W" if color == "B" else "B"][1]}"'
    number = f'<text x="{point % size}" y="{point // size + 0.23:g}" {ink}>1</text>'
    return "".join([*parts, number, "</svg></svg>"])


def _lines(size: int) -> Iterator[str]:
    for i in range(size):
        yield f'<path d="M0 {i}H{size - 1}M{i} 0V{size - 1}" stroke="#6b5426" stroke-width="0.03"/>'
        yield f'<text x="{i}" y="{size - 1 + 1.05:g}" fill="#6b5426">{GTP_COLUMNS[i]}</text>'
        yield f'<text x="-0.95" y="{i + 0.14:g}" fill="#6b5426">{size - i}</text>'


def _groups(judgement: "Judgement") -> Iterator[str]:
    def discs(points: list[int], radius: float) -> str:
        places = (divmod(point, judgement.size) for point in points)
        return "".join(f'<circle cx="{x}" cy="{y}" r="{radius}"/>' for y, x in places)

    for group in judgement.groups:
        look = f'fill="rgb{life_color(group.degree)}" opacity="{0.9 - 0.55 * group.degree**3:.2f}"'
        yield f"<g {look}>{discs(group.stones, 0.64)}</g>"
    for group in judgement.groups:
        percent, (y, x) = f"{100 * group.degree:.0f}", divmod(group.stones[0], judgement.size)
        title = (
            f"{judgement.name(group.stones[0])}: {percent}% alive, importance {group.importance}"
        )
        look = f'fill="{_STONES[group.color][1]}" opacity="{0.7 if group.is_dead else 1}"'
        yield f"<g {look}><title>{title}</title>{discs(group.stones, 0.46)}</g>"
        ink = _STONES["W" if group.color == "B" else "B"][1]
        yield f'<text x="{x}" y="{y + 0.14:g}" fill="{ink}">{percent}</text>'
