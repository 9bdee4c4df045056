"""MATLAB's FIS text format, for type-1 Mamdani and Sugeno systems."""

import re
from collections.abc import Iterable, Iterator, Sequence

from kosumi.kernel.fuzzy import model as m
from kosumi.kernel.fuzzy.formats import shapes
from kosumi.kernel.fuzzy.formats.draft import Draft
from kosumi.kernel.fuzzy.formats.rule_text import Joined, Statement
from kosumi.kernel.fuzzy.formats.target import Target
from kosumi.kernel.fuzzy.formats.writer import number
from kosumi.kernel.fuzzy.model import Clause, FuzzyRule, Model, Term, Variable

_AND = {"MIN": "min", "PROD": "prod algebraic_product"}
_OR = {"MAX": "max", "PROBOR": "probor algebraic_sum"}
_METHODS = {
    "COG": "centroid",
    "COA": "bisector",
    "MOM": "mom",
    "LM": "som",
    "RM": "lom",
    "WA": "wtaver",
}
_PLAIN_SHAPES = {"s": "smf", "z": "zmf", "rightLinear": "linsmf", "leftLinear": "linzmf"}
_COUNTS = {"trimf": 3, "trapmf": 4, "gaussmf": 2, "gauss2mf": 4, "pimf": 4}
_COUNTS |= dict.fromkeys(_PLAIN_SHAPES.values(), 2)
_TERM = re.compile(r"'(.*)'\s*:\s*'(\w+)'\s*,\s*\[(.*)\]")
_RULE = re.compile(r"([-\d\s.]+),([-\d\s.]+)\((.+)\)\s*:\s*([12])")

# Each key's line and value. The section's own line is under "".
_Section = dict[str, tuple[int, str]]


def _numbers(text: str) -> list[float]:
    return [*map(float, re.sub(r"[\[\],]", " ", text).split())]


def _value(section: _Section, key: str, default: str = "") -> str:
    return section.get(key, (0, default))[1].removeprefix("'").removesuffix("'")


def _sections(draft: Draft, text: str) -> dict[str, _Section]:
    sections: dict[str, _Section] = {}
    name = ""
    for line, content in enumerate(map(str.strip, text.split("\n")), 1):
        with draft.reading(line):
            if content.startswith("["):
                name = content.strip("[]").lower()
                sections[name] = {"": (line, "")}
            elif content[:1] not in ("", "%", "#"):
                key, equals, value = map(str.strip, content.partition("="))
                if not name or not (equals or name == "rules"):
                    raise draft.error("expected a [Section] or a Key=value line in one")
                sections[name][key.lower() if equals else str(line)] = (
                    line,
                    value if equals else content,
                )
    with draft.reading(1):
        if "system" not in sections:
            raise draft.error("expected a [System] section")
    return sections


def read(text: str, file: str) -> Model:
    draft = Draft(file, text)
    sections = _sections(draft, text)
    system = sections["system"]
    inputs, outputs = (
        [s for name, s in sections.items() if name.startswith(k)] for k in ("input", "output")
    )
    rules = [entry for key, entry in sections.get("rules", {}).items() if key]
    with draft.reading(system[""][0]):
        draft.set_name(_value(system, "name"))
        for key, found in (("Inputs", inputs), ("Outputs", outputs), ("Rules", rules)):
            if float(_value(system, f"num{key.lower()}", str(len(found)))) != len(found):
                raise draft.error(
                    f"Num{key} does not match the {len(found)} found", "is the file cut off?"
                )
        kind = draft.pick(
            {m.FUZZY: "mamdani", m.TSK: "sugeno"}, _value(system, "type", "mamdani"), "the type"
        )
        method = draft.pick(_METHODS, _value(system, "defuzzmethod", "centroid"), "the defuzzifier")
        options = {"combination": method}
        base = {
            "andMethod": draft.pick(_AND, _value(system, "andmethod", "min"), "the operator"),
            "orMethod": draft.pick(_OR, _value(system, "ormethod", "max"), "the operator"),
        }
        if kind == m.FUZZY:
            base["activationMethod"] = draft.pick(
                _AND, _value(system, "impmethod", "min"), "the implication"
            )
            accumulation = draft.pick(_OR, _value(system, "aggmethod", "max"), "the aggregation")
            options = {"defuzzifier": method, "accumulation": accumulation}
    sides = (
        [_read_variable(draft, section, m.FUZZY, {}) for section in inputs],
        [_read_variable(draft, section, kind, options) for section in outputs],
    )
    for line, content in rules:
        with draft.reading(line):
            rule = _RULE.fullmatch(content)
            if not rule:
                raise draft.error("expected a rule such as: 1 2, 1 (1) : 1")
            conditions, then = (list(_statements(rule[i], side)) for i, side in enumerate(sides, 1))
            connector = "and" if rule[4] == "1" else "or"
            draft.parsed_rule(Joined(connector, [*conditions]), then, [], float(rule[3]), base)
    return draft.model()


def _read_variable(
    draft: Draft, section: _Section, kind: str, options: dict[str, str]
) -> tuple[str, list[str]]:
    """Returns its name and its terms' names."""
    name, terms = _value(section, "name"), []
    with draft.reading(section.get("range", section[""])[0]):
        domain = shapes.counted("Range", _numbers(_value(section, "range")), 2)
        # Where no rule fires, MATLAB gives the middle of the range.
        extra = {"type": "output", "defaultValue": number(sum(domain) / 2)} if options else {}
        draft.variable(kind, name, domain, **options, **extra)
    for line, value in (entry for key, entry in section.items() if key.startswith("mf")):
        with draft.reading(line):
            found = _TERM.fullmatch(value)
            if not found:
                raise draft.error("expected a term such as: MF1='low':'trimf',[0 1 2]")
            draft.term(name, found[1], *_read_shape(found[2], _numbers(found[3]), domain))
            terms.append(found[1])
    return name, terms


def _read_shape(name: str, p: Sequence[float], domain: Sequence[float]) -> shapes.Shape:
    if name in ("constant", "linear") and p:
        return m.TSK, (p[-1], *p[:-1])
    if name not in _COUNTS:
        raise ValueError(f"IEEE 1855 has no equal of the shape '{name}'")
    shapes.counted(name, p, _COUNTS[name])
    match name:
        case "trimf" | "trapmf":
            return shapes.from_trapezoid(p)
        case "gaussmf":  # MATLAB has sigma before the centre.
            return "gaussian", p[::-1]
        case "gauss2mf":
            return shapes.from_two_gaussians((p[1], p[0], p[3], p[2]), domain)
        case "pimf":
            return shapes.from_four_point_pi(*p)
    return next(ours for ours, theirs in _PLAIN_SHAPES.items() if theirs == name), p


def _statements(text: str, variables: Sequence[tuple[str, list[str]]]) -> Iterator[Statement]:
    indexes = shapes.counted("this side of the rule", _numbers(text), len(variables))
    for index, (name, terms) in zip(indexes, variables, strict=True):
        if not index.is_integer() or abs(index) > len(terms):
            raise ValueError(f"'{name}' has no term number {abs(index):g}")
        if index:
            yield Statement(name, ("not",) * (index < 0), terms[int(abs(index)) - 1])


def write(model: Model, warnings: list[str]) -> str:
    target = Target("FIS", model, warnings)
    target.allow_only((m.FUZZY, m.TSK))

    def shared(values: Iterable[str], theirs: dict[str, str], what: str, default: str) -> str:
        return target.pick(theirs, " with ".join(sorted(set(values))) or default, what, model.place)

    kind = shared(
        (v.kind for v in model.outputs),
        {m.FUZZY: "mamdani", m.TSK: "sugeno"},
        "outputs of kind",
        m.FUZZY,
    )
    implication, aggregation = "prod", "sum"
    if kind == "mamdani":
        implication = shared(
            (base.activation for base in model.rule_bases), _AND, "the activation", "MIN"
        )
        aggregation = shared(
            (v.accumulation for v in model.outputs), _OR, "the accumulation", "MAX"
        )
    defuzzifier = shared((v.defuzzifier for v in model.outputs), _METHODS, "the defuzzifier", "COG")
    lines = [
        "[System]",
        f"Name='{model.name or 'system'}'",
        f"Type='{kind}'",
        "Version=2.0",
        f"NumInputs={len(model.inputs)}",
        f"NumOutputs={len(model.outputs)}",
        f"NumRules={len(model.rules)}",
        f"AndMethod='{shared([target.common_norm(model.rules, True)], _AND, 'the operator', '')}'",
        f"OrMethod='{shared([target.common_norm(model.rules, False)], _OR, 'the operator', '')}'",
        f"ImpMethod='{implication}'",
        f"AggMethod='{aggregation}'",
        f"DefuzzMethod='{defuzzifier}'",
    ]
    for side, variables in (("Input", model.inputs), ("Output", model.outputs)):
        for count, variable in enumerate(variables, 1):
            lines += ["", f"[{side}{count}]", *_variable_lines(target, variable, model)]
    lines += ["", "[Rules]"]
    for rule in model.rules:
        conditions = _indexes(target, rule, rule.conditions, model.inputs)
        then = _indexes(target, rule, rule.then, model.outputs)
        lines.append(f"{conditions}, {then} ({number(rule.weight)}) : {1 if rule.is_and else 2}")
    return "\n".join(lines) + "\n"


def _variable_lines(target: Target, variable: Variable, model: Model) -> Iterator[str]:
    low, high = variable.low, variable.high
    if variable.kind == m.TSK:  # It has no domain, so take the most that its terms can reach.
        ends = [(v.low, v.high) for v in model.inputs]
        reach = [
            t.parameters[0]
            + sum(pick(c * a, c * b) for c, (a, b) in zip(t.parameters[1:], ends, strict=False))
            for t in variable.terms
            for pick in (min, max)
        ]
        low, high = min(reach), max(*reach, min(reach) + 1)
    if variable.is_output and variable.default != (low + high) / 2:
        target.warn(
            variable.place,
            f"FIS has no default value: where no rule fires, "
            f"{variable.name} will be {(low + high) / 2:g}",
        )
    yield f"Name='{target.word(variable)}'"
    yield f"Range=[{number(low)} {number(high)}]"
    yield f"NumMFs={len(variable.terms)}"
    for count, term in enumerate(variable.terms, 1):
        name, p = _shape(target, term, variable)
        yield f"MF{count}='{target.word(term)}':'{name}',[{' '.join(map(number, p))}]"


def _shape(target: Target, term: Term, variable: Variable) -> shapes.Shape:
    shape, p = shapes.without_steps(term, variable)
    match shape:
        case m.TSK:
            return "linear" if len(p) > 1 else "constant", (*p[1:], p[0])
        case "gaussian":
            return "gaussmf", p[::-1]
        case "leftGaussian" | "rightGaussian":
            a, b, c, d = shapes.two_gaussians(term, variable)
            return "gauss2mf", (b, a, d, c)
        case "pi":
            return "pimf", shapes.four_point_pi(term)
        case "rectangular":
            return "trapmf", (p[0], p[0], p[1], p[1])
        case "leftLinear":  # Only recent versions have linzmf and linsmf.
            return "trapmf", (min(variable.low, p[0]),) * 2 + tuple(p)
        case "rightLinear":
            return "trapmf", tuple(p) + (max(variable.high, p[1]),) * 2
        case "singleton" if not variable.is_output:
            return "trimf", (p[0],) * 3
    names = _PLAIN_SHAPES | {"triangular": "trimf", "trapezoid": "trapmf"}
    return target.pick(names, shape, "the shape", term.place), p


def _indexes(
    target: Target, rule: FuzzyRule, clauses: Sequence[Clause], variables: Sequence[Variable]
) -> str:
    indexes = dict.fromkeys(variables, 0)
    for clause in clauses:
        target.pick(["", "not"], clause.hedge, "the hedge", rule.place)
        if indexes[clause.variable]:
            raise target.refusal(f"two clauses on '{clause.variable.name}' in one rule", rule.place)
        sign = -1 if bool(clause.hedge) != clause.term.complement else 1
        indexes[clause.variable] = sign * (clause.variable.terms.index(clause.term) + 1)
    return " ".join(map(str, indexes.values()))
