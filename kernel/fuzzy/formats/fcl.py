"""The Fuzzy Control Language of IEC 61131-7. Also reads jFuzzyLogic's and fuzzylite's shapes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from kosumi.kernel.fuzzy import model as m
from kosumi.kernel.fuzzy.formats import fll, shapes
from kosumi.kernel.fuzzy.formats.draft import Draft
from kosumi.kernel.fuzzy.formats.target import Target, has_only_singletons, plain_word
from kosumi.kernel.fuzzy.formats.writer import number
from kosumi.kernel.fuzzy.model import Model, Term, Variable

_AND = {"MIN": "MIN", "PROD": "PROD", "BDIF": "BDIF"}
_OR = {"MAX": "MAX", "PROBOR": "ASUM PROBOR", "BSUM": "BSUM"}
_METHODS = {"COG": "COG COGS", "COA": "COA", "LM": "LM", "RM": "RM"}
_EXTENDED_AND = _AND | {"DRP": "DPROD", "EPROD": "EPROD", "HPROD": "HPROD", "NILMIN": "NMIN"}
_EXTENDED_OR = _OR | {"DRS": "DSUM", "ESUM": "ESUM", "HSUM": "HSUM", "NILMAX": "NMAX"}
_OTHER_SHAPES = {"trian": "Triangle", "trape": "Trapezoid", "gauss": "Gaussian"}
_COMMENT = re.compile(r"\(\*.*?\*\)|/\*.*?\*/|//[^\n]*|#[^\n]*", re.DOTALL)


@dataclass
class _Block:
    kind: str
    name: str
    line: int
    statements: list[tuple[int, str, str]] = field(default_factory=list)

    def get(self, key: str, default: str = "") -> str:
        values = (value.lstrip(":= \t") for _, other, value in self.statements if other == key)
        return next(values, default)


def _blocks(draft: Draft, text: str) -> list[_Block]:
    """A statement is (line, first word, the rest). fuzzylite ends a rule without a semicolon."""
    text = _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    blocks: list[_Block] = []
    opening = r"\b(?:(FUZZIFY|DEFUZZIFY|RULEBLOCK)\b[ \t]*(\S*)|(VAR)_(?:IN|OUT)PUT\b)"
    for found in re.finditer(opening, text, re.IGNORECASE):
        kind = (found[1] or found[3]).upper()
        block = _Block(
            kind if found[1] else found[0].upper(),
            found[2] or "",
            text.count("\n", 0, found.start()) + 1,
        )
        end = re.compile(rf"\bEND_{kind}\b", re.IGNORECASE).search(text, found.end())
        with draft.reading(block.line):
            if not end:
                raise draft.error(f"this block has no END_{kind}", "is the file cut off?")
        body = text[found.end() : end.start()]
        line, seen = block.line, 0
        for statement in re.finditer(r"(\w+)((?:(?!\n\s*RULE\b)[^;])*)", body, re.IGNORECASE):
            line, seen = line + body.count("\n", seen, statement.start()), statement.start()
            key = statement[1] if kind == "VAR" else statement[1].upper()
            block.statements.append((line, key, statement[2].strip()))
        blocks.append(block)
    names = re.findall(r"\bFUNCTION_BLOCK\b[ \t]*(\S*)", text, re.IGNORECASE)
    with draft.reading(1):
        if len(names) != 1 or not re.search(r"\bEND_FUNCTION_BLOCK\b", text, re.IGNORECASE):
            raise draft.error("expected one FUNCTION_BLOCK, closed by END_FUNCTION_BLOCK")
    draft.set_name(names[0])
    return blocks


def _numbers(text: str) -> list[float]:
    return [*map(float, re.sub(r"\.\.|[(),]", " ", text).split())]


def read(text: str, file: str) -> Model:
    draft = Draft(file, text)
    blocks = _blocks(draft, text)
    declared = [name for block in blocks if "VAR" in block.kind for _, name, _ in block.statements]
    variables = [block for block in blocks if block.kind.endswith("FUZZIFY")]
    rule_blocks = [block for block in blocks if block.kind == "RULEBLOCK"]
    for block in sorted(variables, key=lambda block: [*declared, block.name].index(block.name)):
        concluding = re.compile(
            rf"\bTHEN\b.*\b{re.escape(block.name)}\s+IS\b", re.IGNORECASE | re.DOTALL
        )
        own = [b for b in rule_blocks if any(concluding.search(s[2]) for s in b.statements)]
        with draft.reading(block.line):
            _read_variable(
                draft,
                block,
                block.get("ACCU", next(filter(None, (b.get("ACCU") for b in own)), "MAX")),
            )
    for block in rule_blocks:
        with draft.reading(block.line):
            _read_rules(draft, block)
    return draft.model()


def _read_variable(draft: Draft, block: _Block, accumulation: str) -> None:
    domain, terms = _numbers(block.get("RANGE")), []
    for line, key, value in block.statements:
        name, _, definition = map(str.strip, value.partition(":="))
        with draft.reading(line):
            if key == "TERM":
                terms.append((line, name, _read_shape(definition, domain)))
    xs = [x for _, _, (shape, p) in terms for x in _extent(shape, p)]
    attributes = {"type": "input"}
    if block.kind == "DEFUZZIFY":
        default = block.get("DEFAULT", "0")
        if "NC" in default.upper():
            raise draft.error("IEEE 1855 has no equal of DEFAULT := NC")
        attributes = {
            "type": "output",
            "accumulation": draft.pick(_EXTENDED_OR, accumulation, "the accumulation"),
            "defuzzifier": draft.pick(
                _METHODS | {"MOM": "MM"}, block.get("METHOD", "COG"), "the method"
            ),
            "defaultValue": number(float(default)),
        }
    draft.variable(
        m.FUZZY, block.name, domain or [min(xs, default=0), max(xs, default=0)], **attributes
    )
    for line, name, shape in terms:
        with draft.reading(line):
            draft.term(block.name, name, *shape)


def _extent(shape: str, p: Sequence[float]) -> Sequence[float]:
    if shape == "gaussian":
        return p[0] - 4 * p[1], p[0] + 4 * p[1]
    return p[::2] if shape == m.POINT_SET else p


def _read_shape(definition: str, domain: Sequence[float]) -> shapes.Shape:
    if definition[:1].isalpha():
        name, *words = definition.split()
        return fll.read_shape(_OTHER_SHAPES.get(name.lower(), name), words, domain)
    p = _numbers(definition)
    return (
        (m.POINT_SET, p)
        if "(" in definition
        else ("singleton", shapes.counted("a singleton", p, 1))
    )


def _read_rules(draft: Draft, block: _Block) -> None:
    both = draft.pick(_EXTENDED_AND, block.get("AND", "MIN"), "the operator")
    either = draft.pick(_EXTENDED_OR, block.get("OR", "MAX"), "the operator")
    # Where only one is given, the other is its dual by De Morgan's law.
    if not block.get("OR"):
        either = dict(zip(_EXTENDED_AND, _EXTENDED_OR, strict=True))[both]
    elif not block.get("AND"):
        both = dict(zip(_EXTENDED_OR, _EXTENDED_AND, strict=True))[either]
    activation = draft.pick(_EXTENDED_AND, block.get("ACT", "MIN"), "the activation")
    base = {
        "name": block.name or f"rules-{block.line}",
        "activationMethod": activation,
        "andMethod": both,
        "orMethod": either,
    }
    for line, key, value in block.statements:
        with draft.reading(line):
            if key == "RULE":
                draft.rule(value.partition(":")[2], base, fll.HEDGES)


def write(model: Model, warnings: list[str]) -> str:
    target = Target("FCL", model, warnings)
    target.allow_only((m.FUZZY, m.AGGREGATED))
    lines = [f"FUNCTION_BLOCK {plain_word(model.name or 'system')}"]
    for keyword, variables in (("VAR_INPUT", model.inputs), ("VAR_OUTPUT", model.outputs)):
        lines += ["", keyword, *(f"  {target.word(v)} : REAL;" for v in variables), "END_VAR"]
    for variable in (*model.inputs, *model.outputs):
        lines += ["", *_variable_lines(target, variable)]
    for count, base in enumerate(model.rule_bases, 1):
        both, either = (target.common_norm(base.rules, is_and) for is_and in (True, False))
        accumulations = sorted({c.variable.accumulation for rule in base.rules for c in rule.then})
        activation = target.pick(["MIN", "PROD"], base.activation, "the activation", base.place)
        accumulation = target.pick(
            ["MAX", "BSUM"], " with ".join(accumulations), "the accumulation", base.place
        )
        lines += [
            "",
            f"RULEBLOCK {plain_word(base.name or f'rules{count}')}",
            f"  AND : {target.pick(_AND, both, 'the operator', base.place)};",
            f"  OR : {target.pick(_OR, either, 'the operator', base.place)};",
            f"  ACT : {activation};",
            f"  ACCU : {accumulation};",
        ]
        for index, rule in enumerate(base.rules, 1):
            # The standard ignores letter case, and fuzzylite silently drops a rule in capitals.
            condition = target.condition(rule, {"not": "not"})
            then = ", ".join(map(" is ".join, target.conclusions(rule)))
            weight = f" with {rule.weight!r}" * (rule.weight != 1)
            lines.append(f"  RULE {index} : if {condition} then {then}{weight};")
        lines.append("END_RULEBLOCK")
    return "\n".join([*lines, "", "END_FUNCTION_BLOCK", ""])


def _variable_lines(target: Target, variable: Variable) -> Iterator[str]:
    keyword = "DEFUZZIFY" if variable.is_output else "FUZZIFY"
    yield f"{keyword} {target.word(variable)}"
    yield f"  RANGE := ({number(variable.low)} .. {number(variable.high)});"
    for term in variable.terms:
        yield f"  TERM {target.word(term)} := {_definition(target, term, variable)};"
    if variable.is_output:
        method = target.pick(_METHODS, variable.defuzzifier, "the defuzzifier", variable.place)
        method = "COGS" if method == "COG" and has_only_singletons(variable) else method
        yield f"  METHOD : {method};"
        yield f"  DEFAULT := {variable.default!r};"
    yield f"END_{keyword}"


def _definition(target: Target, term: Term, variable: Variable) -> str:
    target.pick(["linear"], term.interpolation, "the interpolation", term.place)
    shape, p = shapes.without_steps(term, variable)
    if shape == "singleton" or (shape != m.POINT_SET and len(p) > 2 and len(set(p)) == 1):
        return number(p[0])
    heights = {
        "triangular": (0, 1, 0),
        "trapezoid": (0, 1, 1, 0),
        "leftLinear": (1, 0),
        "rightLinear": (0, 1),
    }
    if shape == "rectangular":
        shape, p = "trapezoid", (p[0], p[0], p[1], p[1])
    target.pick([*heights, m.POINT_SET], shape, "the shape", term.place)
    points = (
        zip(p, heights[shape], strict=True)
        if shape in heights
        else zip(p[::2], p[1::2], strict=True)
    )
    kept = list(dict.fromkeys(points))
    # A vertical edge at the end of the domain is a shoulder, which needs no second point.
    if len(kept) > 2 and kept[0][0] == kept[1][0] <= variable.low:
        del kept[0]
    if len(kept) > 2 and kept[-1][0] == kept[-2][0] >= variable.high:
        del kept[-1]
    return " ".join(f"({number(x)}, {number(y)})" for x, y in kept)
