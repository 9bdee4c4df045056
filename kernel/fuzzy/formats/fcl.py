"""The Fuzzy Control Language of IEC 61131-7, with jFuzzyLogic's and fuzzylite's additions."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from kosumi.kernel.fuzzy import model as m
from kosumi.kernel.fuzzy.formats import shapes, words
from kosumi.kernel.fuzzy.formats.draft import Draft, Section, as_declared, rule_base
from kosumi.kernel.fuzzy.formats.rule_text import TRUE, parse_rule
from kosumi.kernel.fuzzy.formats.shapes import Shape
from kosumi.kernel.fuzzy.formats.target import Target, has_only_singletons, plain_word
from kosumi.kernel.fuzzy.formats.words import DEFUZZIFIERS, T_CONORMS, T_NORMS
from kosumi.kernel.fuzzy.formats.writer import in_fml, number
from kosumi.kernel.fuzzy.formula import NAME
from kosumi.kernel.fuzzy.model import Model, RuleBase, Term, Variable
from kosumi.kernel.fuzzy.names import STRAIGHT_SHAPES

_KEYS = {
    "FUZZIFY": "TERM RANGE ENABLED",
    "DEFUZZIFY": "TERM RANGE ENABLED METHOD DEFAULT ACCU LOCK",
    "RULEBLOCK": "RULE AND OR ACT ACCU ENABLED",
}
_KINDS = "FUNCTION_BLOCK|FUZZIFY|DEFUZZIFY|RULEBLOCK|VAR|OPTIONS?"
_COMMENT = re.compile(r"\(\*.*?(?:\*\)|\Z)|/\*.*?(?:\*/|\Z)|//[^\n]*|#[^\n]*", re.DOTALL)
_RANGE_COMMENT = re.compile(r"(;[ \t]*)\(\*\s*RANGE\s*(\([^()]*\))\s*\*\)", re.IGNORECASE)
# Many files leave out semicolons, so a line that starts like a statement ends the one before.
_NEXT_STATEMENT = r"\n[ \t]*(?:(?:RULE|TERM)\s|\w+[ \t]*:)"
_PIECE = re.compile(
    rf"END_(?P<end>{_KINDS})\b|(?P<unnamed>VAR(?:_INPUT|_OUTPUT)?|OPTIONS?)\b(?!\s*:)"
    rf"|(?P<kind>{_KINDS})\b[ \t]*(?P<name>[^\s;]*)"
    rf"|(?P<key>\w+|[^\s;])(?P<value>(?:(?!\bEND_(?:{_KINDS})\b|{_NEXT_STATEMENT})[^;])*)",
    re.IGNORECASE,
)
_LOCKS = {"PREVIOUS": "lockPrevious", "RANGE": "lockRange"}


def _blocks(draft: Draft) -> list[Section]:
    """The function block, and then each block within it."""
    text = _RANGE_COMMENT.sub(r"\1RANGE := \2;", "\n".join(draft.document.lines))
    text = _COMMENT.sub(lambda found: " " + "\n" * found[0].count("\n"), text)
    blocks: list[Section] = []
    open_: list[Section] = []
    seen = 0
    for piece in _PIECE.finditer(text):
        draft.line, seen = draft.line + text.count("\n", seen, piece.start()), piece.start()
        kind = (piece["kind"] or piece["unnamed"] or "").upper()
        end = re.sub("_(IN|OUT)PUT", "", open_[-1].kind) if open_ else ""
        if kind == "FUNCTION_BLOCK" and blocks:
            raise draft.error("Kosumi runs one FUNCTION_BLOCK a file", "put each in its own file")
        if kind and len(open_) == (kind != "FUNCTION_BLOCK"):
            open_.append(Section(draft, kind, piece["name"] or "", draft.line))
            blocks.append(open_[-1])
        elif piece["end"] and piece["end"].upper().rstrip("S") == end.rstrip("S"):
            open_.pop()
        elif piece["key"] and len(open_) == 2:
            open_[-1].entries.append((draft.line, piece["key"], piece["value"].strip(":= \t\n")))
        else:
            wanted = f"{'a block or ' * (len(open_) == 1)}END_{end}" if end else "FUNCTION_BLOCK"
            raise draft.error(f"expected {wanted}, found '{piece[0].split()[0]}'")
    if open_ or not blocks:
        draft.line = open_[-1].line if open_ else 1
        end = re.sub("_(IN|OUT)PUT", "", open_[-1].kind) if open_ else "FUNCTION_BLOCK"
        raise draft.error(f"this block has no END_{end}", "is the file cut off?")
    return blocks


def read(draft: Draft) -> Model:
    whole, *blocks = _blocks(draft)
    for block in (block for block in blocks if block.kind in _KEYS):
        block.allow(_KEYS[block.kind])
    variables, constants = _variables(draft, blocks)
    rule_blocks = [block for block in blocks if block.kind == "RULEBLOCK"]
    for block in rule_blocks:  # The standard has the accumulation here, for the outputs concluded.
        accumulation = block.pick("accu", T_CONORMS)
        for text in block.all("rule") if accumulation else ():
            for statement in parse_rule(_named(text)[1])[1]:
                if variable := variables.get(as_declared(statement.variable, variables)):
                    if variable.pick("accu", T_CONORMS, accumulation) != accumulation:
                        raise draft.error(f"'{variable.name}' has two different accumulations")
                    variable.entries += [e for e in block.entries if e[1].upper() == "ACCU"][
                        -1:
                    ] * (not variable.get("accu"))
    for block in variables.values():
        _read_variable(draft, block, constants)
    for block in rule_blocks:
        both, either = block.pick("and", T_NORMS), block.pick("or", T_CONORMS)
        # Where only one is given, the other is its dual by De Morgan's law.
        duals = dict(zip(T_NORMS, T_CONORMS, strict=False))
        both = both or next((norm for norm, dual in duals.items() if dual == either), "MIN")
        name, activation = block.name or f"rules-{block.line}", block.pick("act", T_NORMS, "MIN")
        base = rule_base(name, both, either or duals[both], activation, block.flag("enabled", True))
        for label, text in map(_named, block.all("rule")):
            weighted = re.sub(r"(?i)(?<=\bWITH\s)\s*\w+", lambda w: _valued(w[0], constants), text)
            draft.rule(weighted, base, label)
    return draft.model(whole.name)


def _named(rule: str) -> tuple[str, str]:
    name, colon, text = rule.partition(":")
    return (name.strip(), text) if colon else ("", rule)


def _valued(text: str, constants: Mapping[str, str]) -> str:
    return NAME.sub(lambda name: constants.get(as_declared(name[0], constants), name[0]), text)


def _variables(
    draft: Draft, blocks: Sequence[Section]
) -> tuple[dict[str, Section], dict[str, str]]:
    """Each variable's block, with what its declaration adds; and local variables' values."""
    variables: dict[str, Section] = {}
    initial_values = {}
    for block in (block for block in blocks if block.kind.startswith("VAR")):
        latest: list[Section] = []
        for draft.line, key, value in block.entries:
            if key.upper() == "RANGE" and value.startswith("("):
                for variable in latest:
                    variable.entries.append((draft.line, key, value))
                continue
            names, _, initial = f"{key} {value}".partition(":=")
            if len(declared := re.findall(r"[^\s,:]+", names)) < 2:
                raise draft.error("expected a declaration such as 'heat : REAL;'")
            kind = "DEFUZZIFY" if block.kind == "VAR_OUTPUT" else "FUZZIFY"
            latest = [Section(draft, kind, name, draft.line) for name in declared[:-1]]
            for variable in latest:
                if block.kind == "VAR":
                    initial_values[variable.name] = initial.strip() or "0"
                    continue
                variables[variable.name] = variable
                variable.entries += [(draft.line, "INITIAL", initial.strip())]
    defined = set()
    for block in (block for block in blocks if block.kind.endswith("FUZZIFY")):
        variable = variables.setdefault(name := as_declared(block.name, variables), block)
        draft.line = variable.line = block.line
        if name in defined or variable.kind != block.kind:
            raise draft.error(
                f"'{name}' cannot have {'a second' if name in defined else 'this'} block"
            )
        defined.add(name)
        variable.entries += block.entries * (variable is not block)
    return variables, initial_values


def _read_variable(draft: Draft, block: Section, constants: Mapping[str, str]) -> None:
    terms = []
    for text in block.all("term"):
        name, _, definition = map(str.strip, text.partition(":="))
        terms.append((draft.line, name, _read_shape(_valued(definition, constants))))
    domain, more = block.domain(), {"enabled": block.flag("enabled", True), "lockRange": "false"}
    if block.kind == "FUZZIFY":
        draft.line = block.line
        draft.input(block.name, domain, terms, **more)
        return
    for lock in block.get("lock").replace("|", " ").split():
        more[shapes.ours_for(lock, _LOCKS, "lock")] = "true"
    default = block.get("default").upper().replace("|", " ").split()
    if "NC" in default:  # No change.
        more["lockPrevious"] = "true"
        default = [*(word for word in default if word != "NC"), block.get("initial", "nan")]
    more["defaultValue"] = number(float(default[0] if default else "nan"))
    method, accumulation = (
        block.pick("method", DEFUZZIFIERS, "COG"),
        block.pick("accu", T_CONORMS, "SUM"),
    )
    if not terms:  # Such an output is the degree to which its rules conclude it.
        terms, method, more["defaultValue"] = (
            [(block.line, TRUE, Shape("singleton", (1,)))],
            "WS",
            "0",
        )
    xs = [x for _, _, one in terms for x in m.extent(one.shape, one.parameters)] or [0]
    if not block.get("range"):
        domain = (min(xs), max(xs)) if min(xs) < max(xs) else (xs[0] - 1, xs[0] + 1)
    draft.line = block.line
    if all(one.shape == "singleton" for _, _, one in terms):
        methods = {
            "defuzzifier": in_fml(method.replace("WA", "COG")),
            "accumulation": in_fml(accumulation),
        }
        draft.variable(m.FUZZY, block.name, domain, terms, type="output", **methods, **more)
        return
    if block.get("method").upper() == "COGF" and accumulation != "SUM":
        if accumulation != "MAX":
            raise draft.error(f"Kosumi cannot run COGF with the accumulation {accumulation}")
        more["mergesRules"] = "true"
    if method in ("WA", "WS"):
        terms = [
            (line, name, Shape(m.TSK, one.parameters) if one.shape == "singleton" else one)
            for line, name, one in terms
        ]
    draft.output(block.name, domain, terms, method, accumulation, **more)


def _read_shape(definition: str) -> Shape:
    found = re.fullmatch(r"([^\W\d]\w*)\s*(.*)", definition, re.DOTALL)
    word, rest = found.groups() if found else ("", definition)
    if word in words.readable(words.SHAPES, words.FLL):  # jFuzzyLogic has another cosine.
        return shapes.read_shape(word, rest, words.FLL)
    if word.lower() == "function":  # And other names for its logarithms.
        logarithms = {"ln": "log", "log": "log10"}
        rest = re.sub(r"(?i)\b(ln|log)(?=\s*\()", lambda name: logarithms[name[0].lower()], rest)
    elif word.lower() == "singletons":
        raise ValueError("Kosumi cannot run a term of several singletons", "make each a term")
    elif variables := [n for n in NAME.findall(rest or word) if n.lower() not in ("inf", "nan")]:
        raise ValueError(f"Kosumi cannot run a term that moves with the variable '{variables[0]}'")
    if word:
        is_own = word.lower() in map(str.lower, words.readable(words.SHAPES, words.FCL))
        return shapes.read_shape(word, rest, words.FCL if is_own else words.FLL)
    if "(" in definition:
        return Shape(m.POINT_SET, shapes.numbers(definition))
    return Shape("singleton", shapes.numbers(definition, "a singleton", 1))


def write(model: Model, warnings: list[str]) -> str:
    target = Target("FCL", model, warnings, words.FCL)
    target.allow_only((m.FUZZY, m.AGGREGATED))
    target.refuse_settings(keeps_previous=True)
    lines = [f"FUNCTION_BLOCK {plain_word(model.name or 'system')}"]
    for keyword, variables in (("VAR_INPUT", model.inputs), ("VAR_OUTPUT", model.outputs)):
        lines += ["", keyword, *(_declaration(target, v) for v in variables), "END_VAR"]
    for variable in (*model.inputs, *model.outputs):
        lines += ["", *_variable_lines(target, variable)]
    for count, base in enumerate(model.rule_bases, 1):
        lines += ["", f"RULEBLOCK {plain_word(base.name or f'rules{count}')}"]
        lines += _operator_lines(target, base)
        # The standard ignores letter case, and fuzzylite silently drops a rule in capitals.
        lines += [
            f"  RULE {i} : {target.rule(rule, ', ')};" for i, rule in enumerate(base.rules, 1)
        ]
        lines.append("END_RULEBLOCK")
    return "\n".join([*lines, "", "END_FUNCTION_BLOCK", ""])


def _operator_lines(target: Target, base: RuleBase) -> Iterator[str]:
    """Only those in use, since jFuzzyLogic heeds the last of AND and OR and takes its dual."""
    for key, table in (("AND", T_NORMS), ("OR", T_CONORMS)):
        if norm := target.common_norm(base.rules, key == "AND", ""):
            yield f"  {key} : {target.say(table, norm, 'the operator', base.place)};"
    yield f"  ACT : {target.pick(['MIN', 'PROD'], base.activation, 'the activation', base.place)};"
    used = " with ".join(sorted({c.variable.accumulation for r in base.rules for c in r.then}))
    known = "MAX", "BSUM", "PROBOR", "SUM"
    yield f"  ACCU : {target.pick(known, used, 'the accumulation', base.place)};"


def _range(variable: Variable) -> str:
    return f"({number(variable.low)} .. {number(variable.high)})"


def _declaration(target: Target, variable: Variable) -> str:
    """The standard has an input's range only as a comment."""
    has_start = variable.keeps_previous and variable.has_default
    has_range = not variable.is_output and math.isfinite(variable.high - variable.low)
    start, comment = f" := {number(variable.default)}", f" (* RANGE{_range(variable)} *)"
    return f"  {target.word(variable)} : REAL{start * has_start};{comment * has_range}"


def _variable_lines(target: Target, variable: Variable) -> Iterator[str]:
    keyword = "DEFUZZIFY" if variable.is_output else "FUZZIFY"
    yield f"{keyword} {target.word(variable)}"
    for term in variable.terms:
        yield f"  TERM {target.word(term)} := {_definition(target, term, variable)};"
    if variable.is_output:
        method = target.say(DEFUZZIFIERS, variable.defuzzifier, "the defuzzifier", variable.place)
        yield f"  METHOD : {method}{'S' * (method == 'COG' and has_only_singletons(variable))};"
        if variable.keeps_previous or not math.isnan(variable.default):
            yield f"  DEFAULT := {'NC' if variable.keeps_previous else repr(variable.default)};"
        yield f"  RANGE := {_range(variable)};"
    yield f"END_{keyword}"


def _definition(target: Target, term: Term, variable: Variable) -> str:
    shape, p = target.shape(term, variable)
    if shape in STRAIGHT_SHAPES and len(set(p)) == 1 and "Linear" not in shape:
        is_among_sets = variable.is_output and not has_only_singletons(variable)
        return " ".join(["trian", *[number(p[0])] * 3]) if is_among_sets else number(p[0])
    if shape == "rectangular":
        shape, p = shapes.as_finite_trapezoid(shape, p)
    if shape in shapes.HEIGHTS:
        points = [*dict.fromkeys(zip(p, shapes.HEIGHTS[shape], strict=True))]
        # Points must ascend, so the foot of a vertical edge moves out a little.
        for foot, top, outward in ((0, 1, -math.inf), (-1, -2, math.inf)):
            if points[foot][1] == 0 and (x := points[foot][0]) == points[top][0]:
                points[foot] = x + math.copysign(1e-12 * max(abs(x), 1), outward), 0
        p = [coordinate for point in points for coordinate in point]
    elif shape != m.POINT_SET:
        word, p = target.named_shape(shape, p, term.place)
        return " ".join([word, *map(number, p)])
    return " ".join(f"({number(x)}, {number(y)})" for x, y in zip(p[::2], p[1::2], strict=True))
