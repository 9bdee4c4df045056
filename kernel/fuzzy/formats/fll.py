"""fuzzylite's language, FLL."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from kosumi.kernel.fuzzy import model as m
from kosumi.kernel.fuzzy.formats import shapes
from kosumi.kernel.fuzzy.formats.draft import Draft
from kosumi.kernel.fuzzy.formats.target import Target, has_only_singletons, plain_word
from kosumi.kernel.fuzzy.model import Model, Term, Variable

T_NORMS = {
    "MIN": "Minimum",
    "PROD": "AlgebraicProduct",
    "BDIF": "BoundedDifference",
    "DRP": "DrasticProduct",
    "EPROD": "EinsteinProduct",
    "HPROD": "HamacherProduct",
    "NILMIN": "NilpotentMinimum",
}
T_CONORMS = {
    "MAX": "Maximum",
    "PROBOR": "AlgebraicSum",
    "BSUM": "BoundedSum",
    "DRS": "DrasticSum",
    "ESUM": "EinsteinSum",
    "HSUM": "HamacherSum",
    "NILMAX": "NilpotentMaximum",
}
_DEFUZZIFIERS = {
    "COG": "Centroid",
    "COA": "Bisector",
    "MOM": "MeanOfMaximum",
    "LM": "SmallestOfMaximum",
    "RM": "LargestOfMaximum",
    "WA": "WeightedAverage",
}
# fuzzylite's "extremely" is the standard's "intensify", and it has none for the cube.
HEDGES = {"intensify": "extremely"} | {h: h for h in ("not", "very", "somewhat", "seldom")}
_PLAIN_SHAPES = {"rectangular": "Rectangle", "gaussian": "Gaussian", "s": "SShape", "z": "ZShape"}
_COUNTS = {
    "Triangle": 3,
    "Trapezoid": 4,
    "PiShape": 4,
    "GaussianProduct": 4,
    "Ramp": 2,
    "Constant": 1,
}
_COUNTS |= dict.fromkeys(_PLAIN_SHAPES.values(), 2)
_SECTIONS = ("Engine", "InputVariable", "OutputVariable", "RuleBlock")
_RESOLUTION = 2000


@dataclass
class _Section:
    kind: str
    name: str
    line: int
    entries: list[tuple[int, str, str]] = field(default_factory=list)

    def get(self, key: str, default: str = "") -> str:
        found = next((value for _, other, value in reversed(self.entries) if other == key), "")
        return default if found in ("", "none") else found

    def all(self, key: str) -> list[tuple[int, str]]:
        return [(line, value) for line, other, value in self.entries if other == key]


def read(text: str, file: str) -> Model:
    draft = Draft(file, text)
    sections: list[_Section] = []
    for number, line in enumerate(text.split("\n"), 1):
        key, colon, value = map(str.strip, line.partition("#")[0].partition(":"))
        with draft.reading(number):
            if key in _SECTIONS:
                sections.append(_Section(key, value, number))
            elif key and not (colon and sections):
                raise draft.error("expected 'Engine:', a variable, or a 'key: value' line in one")
            elif key == "enabled" and value == "false":
                raise draft.error("IEEE 1855 has no equal of a disabled variable or rule block")
            elif key == "lock-previous" and value == "true":
                raise draft.error("IEEE 1855 has no equal of lock-previous")
            elif key:
                sections[-1].entries.append((number, key, value))
    for section in sorted(sections, key=lambda section: section.kind == "RuleBlock"):
        with draft.reading(section.line):
            if section.kind == "Engine":
                draft.set_name(section.name)
            elif section.kind == "RuleBlock":
                _read_rules(draft, section)
            else:
                _read_variable(draft, section, sum(s.kind == "InputVariable" for s in sections))
    model = draft.model()
    for rule in model.rules:
        with draft.reading(rule.place.line):
            if any(c.variable.is_output for c in rule.conditions) or any(
                c.hedge for c in rule.then
            ):
                raise draft.error(
                    "IEEE 1855 has no equal of an output in a condition, or a hedged conclusion"
                )
    return model


def _read_variable(draft: Draft, section: _Section, inputs: int) -> None:
    domain = [*map(float, section.get("range").split())]
    terms = [(line, value.split()) for line, value in section.all("term")]
    kinds = {words[1] for _, words in terms if len(words) > 1}
    kind, attributes = m.FUZZY, {"type": "input"}
    if section.kind == "OutputVariable":
        method = draft.pick(
            _DEFUZZIFIERS, section.get("defuzzifier", "Centroid").split()[0], "the defuzzifier"
        )
        aggregation = section.get("aggregation", section.get("accumulation", "UnboundedSum"))
        default = float(section.get("default", "nan").split()[0])
        attributes = {
            "type": "output",
            "defaultValue": "NaN" if default != default else repr(default),
        }
        # fuzzylite joins the strengths of rules that share a constant, as FML does for singletons.
        if method != "WA" or (kinds == {"Constant"} and aggregation != "UnboundedSum"):
            attributes["accumulation"] = draft.pick(T_CONORMS, aggregation, "the aggregation")
            attributes["defuzzifier"] = method.replace("WA", "COG")
        else:
            kind = m.TSK if kinds <= {"Constant", "Linear"} else m.TSUKAMOTO
    draft.variable(kind, section.name, domain, **attributes)
    for line, words in terms:
        with draft.reading(line):
            if len(words) < 2:
                raise draft.error("a term needs a name and a shape")
            if kind == m.TSK:
                values = shapes.counted(
                    words[1], [*map(float, words[2:])], 1 + inputs * (words[1] == "Linear")
                )
                draft.term(section.name, words[0], m.TSK, (values[-1], *values[:-1]))
            else:
                draft.term(section.name, words[0], *read_shape(words[1], words[2:], domain))


def read_shape(name: str, words: Sequence[str], domain: Sequence[float]) -> shapes.Shape:
    if name not in (*_COUNTS, "Discrete"):
        raise ValueError(f"IEEE 1855 has no equal of the shape '{name}'")
    p = [*map(float, words)]
    count = _COUNTS.get(name, len(p) - len(p) % 2)
    if len(p) == count + 1 and p.pop() != 1:
        raise ValueError("IEEE 1855 has no equal of a term's height")
    shapes.counted(name, p, count)
    match name:
        case "Triangle" | "Trapezoid":
            return shapes.from_trapezoid(p)
        case "Ramp":
            return ("rightLinear", p) if p[0] < p[1] else ("leftLinear", p[::-1])
        case "PiShape":
            return shapes.from_four_point_pi(*p)
        case "GaussianProduct":
            return shapes.from_two_gaussians(p, domain)
    ours = {theirs: ours for ours, theirs in _PLAIN_SHAPES.items()}
    return (ours | {"Discrete": m.POINT_SET, "Constant": "singleton"})[name], p


def _read_rules(draft: Draft, section: _Section) -> None:
    activation = section.get("activation", "General").split()[0]
    # Before version 6, `activation` named what is now `implication`.
    implication = section.get(
        "implication", activation if activation in T_NORMS.values() else "Minimum"
    )
    if activation not in ("General", implication):
        raise draft.error(f"IEEE 1855 has no equal of the activation '{activation}'")
    base = {
        "name": section.name or f"rules-{section.line}",
        "activationMethod": draft.pick(T_NORMS, implication, "the implication"),
        "andMethod": draft.pick(T_NORMS, section.get("conjunction", "Minimum"), "the conjunction"),
        "orMethod": draft.pick(T_CONORMS, section.get("disjunction", "Maximum"), "the disjunction"),
    }
    for line, text in section.all("rule"):
        with draft.reading(line):
            draft.rule(text, base, HEDGES)


def write(model: Model, warnings: list[str]) -> str:
    target = Target("FLL", model, warnings)
    target.allow_only((m.FUZZY, m.TSK, m.TSUKAMOTO, m.AGGREGATED))
    lines = [f"Engine: {plain_word(model.name or 'system')}"]
    for variable in (*model.inputs, *model.outputs):
        lines += _variable_lines(target, variable)
    for count, base in enumerate(model.rule_bases, 1):
        both, either = (target.common_norm(base.rules, is_and) for is_and in (True, False))
        lines += [
            f"RuleBlock: {plain_word(base.name or f'rules{count}')}",
            "  enabled: true",
            f"  conjunction: {target.pick(T_NORMS, both, 'the operator', base.place)}",
            f"  disjunction: {target.pick(T_CONORMS, either, 'the operator', base.place)}",
            f"  implication: {target.pick(T_NORMS, base.activation, 'the activation', base.place)}",
            "  activation: General",
        ]
        for rule in base.rules:
            then = " and ".join(map(" is ".join, target.conclusions(rule)))
            weight = f" with {rule.weight!r}" * (rule.weight != 1)
            lines.append(f"  rule: if {target.condition(rule, HEDGES)} then {then}{weight}")
    return "\n".join(lines) + "\n"


def _variable_lines(target: Target, variable: Variable) -> Iterator[str]:
    place = variable.place
    yield f"{'Output' if variable.is_output else 'Input'}Variable: {target.word(variable)}"
    yield "  enabled: true"
    yield f"  range: {variable.low!r} {variable.high!r}"
    yield f"  lock-range: {'false' if variable.is_output else 'true'}"
    is_discrete = variable.is_output and variable.kind == m.FUZZY and has_only_singletons(variable)
    if variable.is_output:
        method = target.pick(_DEFUZZIFIERS, variable.defuzzifier, "the defuzzifier", place)
        aggregation = target.pick(T_CONORMS, variable.accumulation, "the accumulation", place)
        if is_discrete and variable.defuzzifier != "COG":
            raise target.refusal(f"the defuzzifier {variable.defuzzifier} on singletons", place)
        if is_discrete and len({term.parameters for term in variable.terms}) < len(variable.terms):
            raise target.refusal("two singletons at one position", place)
        yield f"  aggregation: {aggregation if variable.kind == m.FUZZY else 'none'}"
        if variable.kind == m.FUZZY and not is_discrete:
            yield f"  defuzzifier: {method} {_RESOLUTION}"
        else:
            kind = "Tsukamoto" if variable.kind == m.TSUKAMOTO else "TakagiSugeno"
            yield f"  defuzzifier: WeightedAverage {kind}"
        yield f"  default: {variable.default!r}"
        yield "  lock-previous: false"
    for term in variable.terms:
        name, p = ("Constant", term.parameters) if is_discrete else _shape(target, term, variable)
        yield f"  term: {target.word(term)} {name} {' '.join(map(repr, p))}"


def _shape(target: Target, term: Term, variable: Variable) -> shapes.Shape:
    target.pick(["linear"], term.interpolation, "the interpolation", term.place)
    shape, p = shapes.without_steps(term, variable)
    if variable.kind == m.TSUKAMOTO:
        target.pick(
            ["leftLinear", "rightLinear", "s", "z"], shape, "the Tsukamoto shape", term.place
        )
    match shape:
        case m.TSK:
            return "Linear" if len(p) > 1 else "Constant", (*p[1:], p[0])
        case "leftLinear" | "rightLinear":
            return "Ramp", p[::-1] if shape == "leftLinear" else p
        case "leftGaussian" | "rightGaussian":
            return "GaussianProduct", shapes.two_gaussians(term, variable)
        case "pi":
            return "PiShape", shapes.four_point_pi(term)
        case "singleton":
            return "Rectangle", (p[0], p[0])
    names = _PLAIN_SHAPES | {
        "triangular": "Triangle",
        "trapezoid": "Trapezoid",
        m.POINT_SET: "Discrete",
    }
    return target.pick(names, shape, "the shape", term.place), p
