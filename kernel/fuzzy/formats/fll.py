"""fuzzylite's language, FLL."""

import functools
import math
import re
from collections.abc import Iterator
from dataclasses import replace

from kosumi.kernel.fuzzy import model as m
from kosumi.kernel.fuzzy.formats import shapes, words
from kosumi.kernel.fuzzy.formats.draft import Draft, Section, rule_base
from kosumi.kernel.fuzzy.formats.target import Target, has_only_singletons, plain_word
from kosumi.kernel.fuzzy.formats.words import DEFUZZIFIERS, T_CONORMS, T_NORMS
from kosumi.kernel.fuzzy.formats.writer import number
from kosumi.kernel.fuzzy.formula import NAME
from kosumi.kernel.fuzzy.model import Clause, FuzzyRule, Junction, Model, RuleBase, Term, Variable

_OF_A_VARIABLE = "description enabled range lock-range term"
_KEYS = {
    "engine": "description",
    "inputvariable": _OF_A_VARIABLE,
    "outputvariable": f"{_OF_A_VARIABLE} aggregation accumulation defuzzifier default "
    "lock-previous lock-valid",
    "ruleblock": "description enabled conjunction disjunction implication activation rule",
}
_FLAVOURS = {"Automatic": "", "TakagiSugeno": m.TSK, "Tsukamoto": m.TSUKAMOTO}
_RESOLUTION = 2000
_OWN_MEANING = "Kosumi cannot run {}, to which fuzzylite gives a meaning of its own"


def read(draft: Draft) -> Model:
    sections: list[Section] = []
    for line in draft.lines():
        key, colon, value = map(str.strip, line.partition("#")[0].partition(":"))
        if key.lower() in _KEYS:
            sections.append(Section(draft, key.lower(), value, draft.line))
        elif key and not (colon and sections):
            raise draft.error("expected 'Engine:', a variable, or a 'key: value' line in one")
        elif key:
            sections[-1].entries.append((draft.line, key, value))
    for section in sorted(sections, key=lambda section: section.kind == "ruleblock"):
        section.allow(_KEYS[section.kind])
        if section.kind == "ruleblock":
            _read_rules(draft, section, {s.name for s in sections if s.kind == "outputvariable"})
        elif section.kind != "engine":
            _read_variable(draft, section, sum(s.kind == "inputvariable" for s in sections))
    model = draft.model(next((s.name for s in sections if s.kind == "engine"), ""))
    for draft.line, what in _misread(model):
        raise draft.error(_OWN_MEANING.format(what))
    return model


def _misread(model: Model) -> Iterator[tuple[int, str]]:
    for rule in model.rules:
        if any(clause.hedge for clause in rule.then):
            yield rule.place.line, "a hedge in a conclusion"
    for term in (term for v in model.outputs if v.kind == m.TSK for term in v.terms):
        if "x" in NAME.findall("".join(term.texts)) and any(v.name == "x" for v in model.variables):
            yield term.place.line, "a Function of a variable named x"


def _read_variable(draft: Draft, section: Section, inputs: int) -> None:
    terms = []
    for text in section.all("term"):
        name, word, parameters, *_ = *text.split(maxsplit=2), "", "", ""
        if not word:
            raise draft.error("a term needs a name and a shape")
        if word.lower() == "linear" and len(parameters.split()) == inputs:
            parameters += " 0"  # The constant may be left out.
        terms.append((draft.line, name, shapes.read_shape(word, parameters, words.FLL)))
    domain = section.domain()
    more = {
        "enabled": section.flag("enabled", True),
        "lockRange": section.flag("lock-range", False),
    }
    if section.kind == "inputvariable":
        draft.line = section.line
        draft.input(section.name, domain, terms, **more)
        return
    more["lockPrevious"] = section.flag("lock-previous lock-valid", False)
    method, flavour = section.pick("defuzzifier", DEFUZZIFIERS, "COG"), ""
    if method in ("WA", "WS"):
        flavour = shapes.ours_for(
            [*section.get("defuzzifier").split(), "Automatic"][1], _FLAVOURS, "type"
        )
    aggregation = section.pick("aggregation accumulation", T_CONORMS)
    if not aggregation and method not in ("WA", "WS"):
        raise draft.error(f"'{section.name}' has no aggregation", "add 'aggregation: Maximum'")
    more["defaultValue"] = number(float(section.get("default", "nan")))
    draft.line = section.line
    draft.output(section.name, domain, terms, method, aggregation, flavour, **more)


def _read_rules(draft: Draft, section: Section, outputs: set[str]) -> None:
    # Before version 6, `activation` named what is now `implication`.
    activation = section.get("activation", "General").split()[0]
    is_old = activation in words.readable(T_NORMS, words.FLL)
    if activation.lower() != "general" and not is_old:
        raise draft.error(
            f"Kosumi cannot run the activation '{activation}'", "only General is read"
        )
    base = rule_base(
        section.name or f"rules-{section.line}",
        section.pick("conjunction", T_NORMS, "MIN"),
        section.pick("disjunction", T_CONORMS, "MAX"),
        section.pick("implication" + " activation" * is_old, T_NORMS, "MIN"),
        section.flag("enabled", True),
    )
    for text in section.all("rule"):
        tested = re.findall(r"(?i)([^\s(]+)\s+is\b", re.split(r"(?i)\bthen\b", text)[0])
        if outputs.intersection(tested):
            raise draft.error(_OWN_MEANING.format("an output in a condition"))
        draft.rule(text, base)


def write(model: Model, warnings: list[str]) -> str:
    target = Target("FLL", model, warnings, words.FLL)
    target.allow_only((m.FUZZY, m.TSK, m.TSUKAMOTO, m.AGGREGATED))
    for line, what in _misread(model):
        raise target.refusal(what, replace(model.place, line=line, line_text=""))
    lines = [f"Engine: {plain_word(model.name or 'system')}"]
    for variable in (*model.inputs, *model.outputs):
        lines += _variable_lines(target, variable)
    for count, base in enumerate(_one_rule_a_singleton(target, model), 1):
        both, either = (target.common_norm(base.rules, is_and) for is_and in (True, False))
        lines += [
            f"RuleBlock: {plain_word(base.name or f'rules{count}')}",
            f"  enabled: {base.is_enabled}".lower(),
            f"  conjunction: {target.say(T_NORMS, both, 'the operator', base.place)}",
            f"  disjunction: {target.say(T_CONORMS, either, 'the operator', base.place)}",
            f"  implication: {target.say(T_NORMS, base.activation, 'the activation', base.place)}",
            "  activation: General",
            *(f"  rule: {target.rule(rule, ' and ')}" for rule in base.rules),
        ]
    return "\n".join(lines) + "\n"


def _one_rule_a_singleton(target: Target, model: Model) -> Iterator[RuleBase]:
    """fuzzylite's weighted average counts each rule, where singletons are first accumulated.

    So the rules that conclude one singleton become one rule, joined by the accumulation.
    """
    givers: dict[Clause, list[FuzzyRule]] = {}
    for rule in (rule for base in model.rule_bases if base.is_enabled for rule in base.rules):
        for clause in rule.then:
            output = clause.variable
            if output.merges_rules or (
                has_only_singletons(output) and output.accumulation != "SUM"
            ):
                givers.setdefault(clause, []).append(rule)
    shared = {clause: rules for clause, rules in givers.items() if len(rules) > 1}
    for base in model.rule_bases:
        gone = shared if base.is_enabled else {}
        rules = (replace(r, then=tuple(c for c in r.then if c not in gone)) for r in base.rules)
        if kept := tuple(rule for rule in rules if rule.then):
            yield replace(base, rules=kept)
    for clause, (first, *others) in shared.items():
        norm = clause.variable.accumulation
        if {rule.weight for rule in (first, *others)} != {first.weight if norm == "MAX" else 1}:
            raise target.refusal(f"weighted rules that share '{clause}'", first.place)
        parts = tuple(map(_bracketed, (first, *others)))
        merged = replace(first, conditions=parts, is_and=False, norm=norm, then=(clause,))
        name = f"{clause.variable.name} {clause.term.name}"
        yield RuleBase(name, m.MAMDANI, "MIN", (merged,), first.place)


def _bracketed(rule: FuzzyRule) -> Clause:
    first, *others = rule.conditions
    if not others:
        return first
    whole = Junction(rule.is_and, rule.norm, first, others[0])
    whole = functools.reduce(
        lambda left, right: replace(left, left=left, right=right), others[1:], whole
    )
    return Clause(first.variable, Term("", m.JUNCTION, (), rule.place, junction=whole))


def _variable_lines(target: Target, variable: Variable) -> Iterator[str]:
    place, method = variable.place, variable.defuzzifier
    yield f"{'Output' if variable.is_output else 'Input'}Variable: {target.word(variable)}"
    yield f"  enabled: {variable.is_enabled}".lower()
    yield f"  range: {variable.low!r} {variable.high!r}"
    yield f"  lock-range: {variable.is_locked}".lower()
    is_discrete = has_only_singletons(variable)
    if is_discrete:
        if method not in ("COG", "WS"):
            raise target.refusal(f"the defuzzifier {method} on singletons", place)
        positions = {term.parameters for term in variable.terms}
        if len(positions) < len(variable.terms) and variable.accumulation != "SUM":
            raise target.refusal("two singletons at one position", place)
        method = method.replace("COG", "WA")
    if variable.is_output:
        aggregation, detail = (
            "none",
            "Tsukamoto" if variable.kind == m.TSUKAMOTO else "TakagiSugeno",
        )
        if variable.kind == m.FUZZY and not is_discrete:
            aggregation = target.say(T_CONORMS, variable.accumulation, "the accumulation", place)
            detail = str(_RESOLUTION)
        yield f"  aggregation: {aggregation}"
        method = target.say(DEFUZZIFIERS, method, "the defuzzifier", place)
        yield f"  defuzzifier: {method} {detail}"
        yield f"  default: {variable.default!r}"
        yield f"  lock-previous: {variable.keeps_previous}".lower()
    for term in variable.terms:
        yield f"  term: {target.word(term)} {_definition(target, term, variable)}"


def _definition(target: Target, term: Term, variable: Variable) -> str:
    shape, p = target.shape(term, variable)
    if variable.kind == m.TSUKAMOTO:
        rising = ("leftLinear", "rightLinear", "s", "z", "sigmoid", "concave", "arc")
        target.pick(rising, shape, "the Tsukamoto shape", term.place)
    if shape == m.FORMULA:
        formula = NAME.sub(lambda name: target.renamed(name[0]), term.texts[0])
        return "Function " + re.sub(r"\w+(?=\s*\()", lambda name: name[0].lower(), formula)
    if shape in ("leftLinear", "rightLinear"):
        start, end = p if shape == "rightLinear" else p[::-1]
        onward = math.inf if shape == "rightLinear" else -math.inf
        shape, p = ("ramp", (start, end)) if start != end else ("binary", (start, onward))
    elif shape == "singleton":
        shape, p = ("constant", p) if has_only_singletons(variable) else ("rectangular", [*p, *p])
    word, p = target.named_shape(shape, p, term.place)
    return " ".join([word, *map(repr, [*p, term.height] if term.height != 1 else p)])
