"""A page of learned Go rules, each as a small diagram beside the problem that taught it."""

import json
import math
from collections.abc import Iterator
from importlib.resources import files
from itertools import takewhile
from pathlib import Path
from typing import Any

import jinja2

from kosumi.app.go.analysis.commentary import PLAYERS
from kosumi.app.go.life.pictures import move_svg
from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.files import read_text
from kosumi.base.limits import DEFAULT_LIMITS
from kosumi.engine.points import gtp
from kosumi.kernel import Program, load
from kosumi.kernel.inspect.narrowing import narrowed
from kosumi.kernel.inspect.runs import prove
from kosumi.learner.domains import DOMAINS
from kosumi.learner.ebl.learned_file import Origin, origins

_GOALS = DOMAINS["go"].goals
_OF_STRINGS = ("capture", "rescue", "threat", "threat to escape", "exposure")


def lessons_page(learned: Path, examples: Path, only: list[int]) -> str:
    """`examples` is the folder that the rules were learned from, and `only` has the numbers of the
    rules to show, or none for all. Raises KosumiError."""
    program, found = load(learned), [*origins(learned, DEFAULT_LIMITS)]
    if not found or any(origin.goal not in _GOALS for origin in found):
        cause = "these are not rules that were learned from the Go theory"
        raise error(Code.BAD_OPTION, learned, cause, "`kosumi examples go` says how to learn some")
    if unknown := {*only} - {origin.number for origin in found}:
        raise error(Code.BAD_OPTION, learned, f"there is no rule {min(unknown)}")
    wanted = sorted((o for o in found if not only or o.number in only), key=lambda o: o.number)
    template = (files("kosumi.app.go.life") / "lessons.html").read_text("utf-8")
    lessons = [*_lessons(program, read_text(learned).split("\n"), wanted, examples)]
    page = jinja2.Template(template, autoescape=True)
    return str(page.render(name=learned.name, lessons=lessons))


def _lessons(
    program: Program, lines: list[str], wanted: list[Origin], examples: Path
) -> Iterator[dict[str, Any]]:
    for origin in wanted:
        folder, line = examples / origin.example, origin.place.line
        hint = "give the folder that these rules were learned from"
        if not folder.is_dir():
            cause = f"rule {origin.number} is from '{origin.example}', which is not here"
            raise error(Code.CANNOT_READ, examples, cause, hint)
        row = json.loads(f"[{origin.fact.partition('(')[2][:-1]}]")
        result = _with_one_rule(program, line).run(facts_dir=folder)
        if not (proof := prove(result, origin.goal, [*row[:-1], None])):
            cause = f"rule {origin.number} does not give {origin.fact} here"
            raise error(Code.STALE_LEARNED_RULES, folder, cause, hint)
        (m, point, color), at = row[:3], row[-2]
        size = math.isqrt(max(p for p, _ in result["adjacent"]) + 1)
        colors = {s: whose for n, s, whose, *_ in result["string"] if n == m}
        strings = {p: s for n, p, s in result["stone"] if n == m}
        group = {s for n, s, g in result["member"] if (n, g) == (m, at)}
        is_of_string = not group or row[3] in _OF_STRINGS
        ringed = [p for p, s in strings.items() if (s == at if is_of_string else s in group)]
        drawn = {p: colors[s] for p, s in strings.items()}, size, (point, color), ringed
        yield {
            "origin": origin,
            "move": f"{PLAYERS[color]} {gtp(point, size)}",
            "sentence": proof.sentence,
            "text": "\n".join(takewhile(str.strip, lines[line - 1 :])),
            "diagram": move_svg(*drawn, cropped=True),
            "problem": move_svg(*drawn, cropped=False),
        }


def _with_one_rule(program: Program, line: int) -> Program:
    return narrowed(
        program, lambda rule: rule.relation.name not in _GOALS or rule.place.line == line
    )
