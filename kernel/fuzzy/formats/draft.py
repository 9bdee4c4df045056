"""An FML document under construction: what the other formats' readers and the builder fill in."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.kernel.fuzzy import model as m
from kosumi.kernel.fuzzy.formats import document, shapes, words
from kosumi.kernel.fuzzy.formats.document import Document, Element, add, tag
from kosumi.kernel.fuzzy.formats.reader import VARIABLE_TAGS, read_model
from kosumi.kernel.fuzzy.formats.rule_text import TRUE, Joined, Statement, parse_rule
from kosumi.kernel.fuzzy.formats.shapes import Shape
from kosumi.kernel.fuzzy.formats.writer import add_clause, add_shape, in_fml, number
from kosumi.kernel.fuzzy.model import Model
from kosumi.kernel.fuzzy.names import MONOTONIC_SHAPES

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_FLAGS = {"true": "true", "false": "false", "1": "true", "0": "false"}
WrittenTerm = tuple[int, str, Shape]  # Its line, its name and its shape.


class Draft:
    """What is added, and any error, takes the `line` that is being read."""

    def __init__(self, file: str, text: str = "", column: int = words.FLL) -> None:
        """`column` is the format's in the tables of `words.py`."""
        self.document = Document(document.new_root(), file, text.split("\n"))
        self.column, self.line = column, 1
        self.hedges = words.readable(words.HEDGES, column)
        self._knowledge_base = add(self.document.root, "knowledgeBase")
        self._variables: dict[str, Element] = {}
        self._kinds: dict[str, str] = {}
        self._brackets: dict[str, str] = {}
        self._rules = 0
        if found := _NOT_IN_XML.search(text):
            self.line = text.count("\n", 0, found.start()) + 1
            raise self.error("this is not a text file: it has a control character")

    def error(self, cause: str, hint: str = "") -> KosumiError:
        return error(Code.BAD_FUZZY_SYSTEM, self.document.place(self.line), cause, hint)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A ValueError in this block, of a cause and perhaps a hint, becomes an error."""
        try:
            yield
        except KosumiError:
            raise
        except (ValueError, OverflowError) as problem:
            cause, *hint = map(str, problem.args[:2])
            cause = cause.replace("could not convert string to float:", "not a number:")
            raise self.error(cause, *hint) from None

    def _add(self, parent: Element, name: str, /, **attributes: object) -> Element:
        element = add(parent, name, **attributes)
        element.sourceline = min(self.line, 2**16 - 2)
        return element

    def variable(
        self,
        kind: str,
        name: str,
        domain: Sequence[float],
        terms: Iterable[WrittenTerm],
        **more: object,
    ) -> None:
        """`more` are its other attributes. Only FML's own TSK terms fit in a TSK variable, so one
        with others is held as a Tsukamoto variable that says what it is."""
        terms = list(terms)
        if kind == m.TSK and domain and domain[0] == domain[-1]:  # Tools write 0 to 0 for none.
            domain = (-math.inf, math.inf)
        is_held = kind == m.TSK and any(shape.shape != m.TSK for _, _, shape in terms)
        if is_held:
            kind, more = m.TSUKAMOTO, more | {"takagiSugeno": "true"}
        parent = self._add(self._knowledge_base, VARIABLE_TAGS[kind], name=name, **more)
        self._variables[name], self._kinds[name] = parent, kind
        if domain or kind in (m.FUZZY, m.TSUKAMOTO):
            if len(domain) != 2:
                raise self.error(f"'{name}' needs a range of two numbers")
            parent.set("domainleft", number(domain[0]))
            parent.set("domainright", number(domain[1]))
        for line, term, shape in terms:
            self.line = line
            element = self._add(parent, tag(parent).replace("Variable", "Term"), name=term)
            if shape.shape == m.POINT_SET and len(shape.parameters) % 2:
                raise self.error("a point set needs an x and a y for each point")
            if shape.shape == m.TSK and kind == m.FUZZY:
                if len(shape.parameters) > 1 or not 0 <= shape.parameters[0] <= 1:
                    raise self.error(f"'{term}' is no fuzzy set, so it needs a weighted average")
                shape = Shape(m.POINT_SET, (0, shape.parameters[0]))
            add_shape(element, shape, is_held)

    def input(
        self, name: str, domain: Sequence[float], terms: Sequence[WrittenTerm], **more: object
    ) -> None:
        """One without terms gets the term that is true to the degree of its value."""
        terms = terms or [(self.line, TRUE, Shape("rightLinear", (0, 1)))]
        self.variable(m.FUZZY, name, domain, terms, type="input", **more)

    def output(
        self, name: str, domain: Sequence[float], terms: Sequence[WrittenTerm], method: str,
        accumulation: str, flavour: str = "", **more: object,
    ) -> None:  # fmt: skip
        """A weighted output is TSK or Tsukamoto as `flavour` says, or else as its terms are."""
        if method not in ("WA", "WS"):
            kind, more = m.FUZZY, more | {"accumulation": in_fml(accumulation)}
        else:
            rising = {shape.shape in MONOTONIC_SHAPES for _, _, shape in terms}
            kind = m.TSUKAMOTO if flavour != m.TSK and True in rising else m.TSK
        more["defuzzifier" if kind == m.FUZZY else "combination"] = in_fml(method)
        self.variable(kind, name, domain, terms, type="output", **more)

    def rule(self, text: str, base: Mapping[str, str], name: str = "") -> None:
        """Add "if … then … [else …] [with weight]". `base` holds its rule base's attributes."""
        self.parsed_rule(*parse_rule(text), base, name)

    def parsed_rule(
        self,
        condition: Joined | Statement,
        then: Sequence[Statement],
        otherwise: Sequence[Statement],
        base: Mapping[str, str],
        name: str = "",
    ) -> None:
        """Conclusions of different kinds or weights go to a rule each."""
        self._rules += 1
        branches = [[*map(self._as_declared, some)] for some in (then, otherwise)]

        def group(statement: Statement) -> tuple[str, str]:
            kind = self._kinds.get(statement.variable, m.FUZZY)
            return kind if kind in (m.TSK, m.TSUKAMOTO) else m.MAMDANI, statement.weight

        groups = dict.fromkeys(group(statement) for some in branches for statement in some)
        for count, (kind, weight) in enumerate(groups, 1):
            prefix, suffix = "tsk" * (kind == m.TSK), f"-{count}" * (len(groups) > 1)
            label = f"rule-{name or self._rules}{suffix}"
            rule = self._add(self._base(kind, base), f"{prefix}rule", name=label)
            whole = condition
            if weight[0].isalpha() and weight.lower() not in ("nan", "inf"):
                whole = Joined("and", [condition, Statement(weight, (), TRUE)])
                rule.set("andMethod", "PROD")
            else:
                rule.set("weight", number(float(weight)))
            if isinstance(whole, Statement) or whole.hedges:
                whole = Joined("and", [whole])
            rule.set("connector", whole.connector)
            antecedent, consequent = add(rule, "antecedent"), add(rule, f"{prefix}consequent")
            for part in whole.parts:
                add_clause(antecedent, *self._as_clause(part, base))
            for branch, statements in zip(("then", "else"), branches, strict=True):
                own = [statement for statement in statements if group(statement) == (kind, weight)]
                holder = add(consequent, prefix + branch) if own else None
                for statement in own:
                    if statement.hedges and kind == m.TSK:
                        raise self.error("Kosumi cannot run a hedge in a TSK conclusion")
                    add_clause(holder, *self._as_clause(statement, base), kind == m.TSK)

    def _base(self, kind: str, attributes: Mapping[str, str]) -> Element:
        for base in self.document.root:
            if tag(base) == f"{kind}RuleBase" and dict(base.attrib) == attributes:
                return base
        return self._add(self.document.root, f"{kind}RuleBase", **attributes)

    def _as_declared(self, statement: Statement) -> Statement:
        """With names in the letter case of their declarations. `any` needs no term of its own."""
        variable = as_declared(statement.variable, self._variables)
        terms = [term.get("name") for term in self._variables.get(variable, ())]
        hedges, term = statement.hedges, as_declared(statement.term, terms)
        if term.lower() == "any" and terms and term not in terms:
            hedges, term = (*hedges, term), terms[0]
        if term == TRUE and terms and term not in terms:
            raise self.error(f"expected 'is' and a term after '{variable}'")
        return Statement(variable, hedges, term, statement.weight)

    def _as_clause(self, part: Joined | Statement, base: Mapping[str, str]) -> tuple[str, str, str]:
        """Its variable, term and hedges. A bracket becomes an aggregated variable."""
        if isinstance(part, Statement):
            part = self._as_declared(part)
        hedge = " ".join(shapes.ours_for(word, self.hedges, "hedge") for word in part.hedges)
        self.document.hedge_words[hedge] = " ".join(part.hedges).lower()
        if isinstance(part, Statement):
            return part.variable, part.term, hedge
        clauses = [self._as_clause(inner, base) for inner in part.parts]
        is_and = part.connector == "and"
        norm = base.get(f"{part.connector}Method", "MIN" if is_and else "MAX")
        name = self._brackets.setdefault(
            repr((norm, is_and, clauses)), f"bracket-{len(self._variables)}"
        )
        if name not in self._variables:
            self.variable(m.AGGREGATED, name, (), ())
            junctions = [add(self._variables[name], "aggregatedFuzzyTerm", name=f"{name}-holds")]
            for _ in clauses[1:]:
                junctions.append(add(junctions[-1], part.connector))
                junctions[-1].set("t-norm" if is_and else "t-conorm", norm)
            for junction, clause in zip([junctions[-1], *junctions[:0:-1]], clauses, strict=True):
                add_clause(junction, *clause)
        return name, f"{name}-holds", hedge

    def lines(self) -> Iterator[str]:
        """Each line of the file in turn becomes the one that is being read."""
        for line, text in enumerate(self.document.lines, 1):
            self.line = line
            yield text.strip()

    def model(self, name: str) -> Model:
        if len(self._variables) < 2:
            raise self.error("a fuzzy system needs an input variable and an output variable")
        self.document.root.set("name", name)
        copy = Document(**vars(self.document) | {"root": deepcopy(self.document.root)})
        document.standardise(copy, is_noted=False)
        document.validate(copy)
        return read_model(copy)


def as_declared(name: str, declared: Collection[str]) -> str:
    """The declared name that this is, if need be in another letter case."""
    alike = [] if name in declared else [n for n in declared if n.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name


@dataclass
class Section:
    """A block of keys and values. Reading a value moves the draft to its line."""

    draft: Draft
    kind: str
    name: str
    line: int
    entries: list[tuple[int, str, str]] = field(default_factory=list)

    def allow(self, keys: str) -> None:
        for line, key, _ in self.entries:
            self.draft.line = line
            shapes.ours_for(key, {word: word for word in keys.split()}, "key")
        self.draft.line = self.line

    def all(self, *keys: str) -> Iterator[str]:
        for line, key, value in self.entries:
            if key.lower() in keys:
                self.draft.line = line
                yield value
        self.draft.line = self.line

    def get(self, key: str, default: str = "") -> str:
        """The last value. `key` may be several that mean the same."""
        found = [(line, v) for line, other, v in self.entries if other.lower() in key.split()]
        self.draft.line, value = found[-1] if found else (self.line, "")
        return default if value.lower() in ("", "none") else value

    def pick(self, key: str, table: Any, default: str = "") -> str:
        """Our name for the first word of the value, by a table of `words.py`."""
        if not (value := self.get(key)):
            return default
        known = words.readable(table, self.draft.column)
        return shapes.ours_for(value.split()[0], known, key.split()[0])

    def flag(self, key: str, default: bool) -> str:
        return shapes.ours_for(self.get(key, str(default)), _FLAGS, f"value of {key.split()[0]}")

    def domain(self) -> Sequence[float]:
        text = self.get("range")
        return shapes.numbers(text, "a range", 2) if text else (-math.inf, math.inf)


def rule_base(
    name: str, both: str, either: str, activation: str, enabled: str = "true"
) -> dict[str, str]:
    """The attributes of a rule base."""
    norms = {"andMethod": both, "orMethod": in_fml(either), "activationMethod": activation}
    return {"name": name, **norms, "enabled": enabled}
