"""An FML document under construction: what the other formats' readers and the builder fill in."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.kernel.fuzzy import model as m
from kosumi.kernel.fuzzy.formats.document import (
    Document,
    Element,
    add,
    new_root,
    standardise,
    tag,
    validate,
)
from kosumi.kernel.fuzzy.formats.reader import VARIABLE_TAGS, read_model
from kosumi.kernel.fuzzy.formats.rule_text import Joined, Statement, parse_rule
from kosumi.kernel.fuzzy.formats.writer import add_clause, add_shape, number
from kosumi.kernel.fuzzy.model import Model

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Draft:
    """What is added takes the line last given to `reading`, for errors found later."""

    def __init__(self, file: str, text: str = "") -> None:
        self.document = Document(new_root(), file, text.split("\n"))
        self._knowledge_base = add(self.document.root, "knowledgeBase")
        self._variables: dict[str, Element] = {}
        self._line = self._rules = 0
        if found := _NOT_IN_XML.search(text):
            self._line = text.count("\n", 0, found.start()) + 1
            raise self.error("this is not a text file: it has a control character")

    def error(self, cause: str, hint: str = "") -> KosumiError:
        return error(Code.BAD_FUZZY_SYSTEM, self.document.place(self._line), cause, hint)

    @contextmanager
    def reading(self, line: int) -> Iterator[None]:
        """A ValueError in this block, as from `float`, becomes an error on that line."""
        self._line = line
        try:
            yield
        except KosumiError:
            raise
        except (ValueError, OverflowError) as problem:
            cause = str(problem).replace("could not convert string to float:", "not a number:")
            raise self.error(cause) from None

    def pick(self, theirs: Mapping[str, str], word: str, what: str) -> str:
        """Our name for another format's word. `theirs` maps our names to that format's."""
        for ours, other in theirs.items():
            if word.lower() in other.lower().split():
                return ours
        raise self.error(f"IEEE 1855 has no equal of {what} '{word}'")

    def _add(self, parent: Element, name: str, /, **attributes: object) -> Element:
        element = add(parent, name, **attributes)
        element.sourceline = min(self._line, 2**16 - 2)
        return element

    def set_name(self, name: str) -> None:
        self.document.root.set("name", name)

    def variable(self, kind: str, name: str, domain: Sequence[float], **attributes: object) -> None:
        element = self._add(self._knowledge_base, VARIABLE_TAGS[kind], name=name, **attributes)
        if kind in (m.FUZZY, m.TSUKAMOTO):
            if len(domain) != 2:
                raise self.error(f"'{name}' needs a range of two numbers")
            element.attrib.update(
                {"domainleft": number(domain[0]), "domainright": number(domain[1])}
            )
        self._variables[name] = element

    def term(self, variable: str, name: str, shape: str, parameters: Sequence[float]) -> None:
        parent = self._variables[variable]
        element = self._add(parent, tag(parent).replace("Variable", "Term"), name=name)
        if shape == m.TSK:
            element.set("order", str(int(len(parameters) > 1)))
            for value in parameters:
                add(element, "tskValue", number(value))
        elif shape == m.POINT_SET and len(parameters) % 2:
            raise self.error("a point set needs an x and a y for each point")
        else:
            add_shape(element, shape, parameters, tag(parent) == "tsukamotoVariable")

    def rule(self, text: str, base: Mapping[str, str], hedges: Mapping[str, str]) -> None:
        """Add "if … then … [else …] [with weight]". `base` holds its rule base's attributes."""
        parsed = parse_rule(text, lambda word: self.pick(hedges, word, "the hedge"))
        self.parsed_rule(*parsed, base)

    def parsed_rule(
        self,
        condition: Joined,
        then: Sequence[Statement],
        otherwise: Sequence[Statement],
        weight: float,
        base: Mapping[str, str],
    ) -> None:
        """Conclusions of different kinds go to a rule base each."""
        self._rules += 1
        parts = [self._as_statement(part, base) for part in condition.parts]
        kinds = dict.fromkeys(self._kind(s.variable) for s in (*then, *otherwise))
        for kind in kinds:
            suffix = f"-{kind}" * (len(kinds) > 1)
            rule = self._add(
                self._base(kind, base),
                "tskRule" if kind == m.TSK else "rule",
                name=f"rule-{self._rules}{suffix}",
            )
            rule.attrib.update({"connector": condition.connector, "weight": number(weight)})
            antecedent = add(rule, "antecedent")
            for part in parts:
                self._add_statement(antecedent, part)
            prefix = "tsk" * (kind == m.TSK)
            consequent = add(rule, f"{prefix}consequent")
            for branch, statements in (("then", then), ("else", otherwise)):
                own = [
                    statement for statement in statements if self._kind(statement.variable) == kind
                ]
                holder = add(consequent, prefix + branch) if own else None
                for statement in own:
                    self._add_statement(holder, statement, kind == m.TSK)

    def _kind(self, variable: str) -> str:
        kind = (
            tag(self._variables[variable]).removesuffix("Variable")
            if variable in self._variables
            else ""
        )
        return kind if kind in (m.TSK, m.TSUKAMOTO) else m.MAMDANI

    def _base(self, kind: str, attributes: Mapping[str, str]) -> Element:
        for base in self.document.root:
            if tag(base) == f"{kind}RuleBase" and dict(base.attrib) == attributes:
                return base
        return self._add(self.document.root, f"{kind}RuleBase", **attributes)

    def _as_statement(self, part: Joined | Statement, base: Mapping[str, str]) -> Statement:
        """An FML rule has one connector, so a bracket becomes an aggregated variable."""
        if isinstance(part, Statement):
            return part
        statements = [self._as_statement(inner, base) for inner in part.parts]
        name = f"bracket-{len(self._variables)}"
        self.variable(m.AGGREGATED, name, ())
        junctions = [add(self._variables[name], "aggregatedFuzzyTerm", name=f"{name}-holds")]
        key, norm = (
            ("t-norm", base.get("andMethod", "MIN"))
            if part.connector == "and"
            else ("t-conorm", base.get("orMethod", "MAX"))
        )
        for _ in statements[1:]:
            junctions.append(add(junctions[-1], part.connector, **{key: norm}))
        for junction, statement in zip([junctions[-1], *junctions[:0:-1]], statements, strict=True):
            self._add_statement(junction, statement)
        return Statement(name, (), f"{name}-holds")

    def _add_statement(self, parent: Element, statement: Statement, is_tsk: bool = False) -> None:
        variable, hedges, term = statement
        if len(hedges) == 2 and hedges[1] == "not":  # FML hedges a complement, and nothing else.
            hedges, term = hedges[:1], self._complement(variable, term)
        if len(hedges) > 1:
            raise self.error(f"IEEE 1855 allows one hedge in a clause, not '{' '.join(hedges)}'")
        add_clause(parent, variable, term, "".join(hedges), is_tsk)

    def _complement(self, variable: str, term: str) -> str:
        terms = {element.get("name"): element for element in self._variables.get(variable, ())}
        if term in terms and f"not_{term}" not in terms:
            self._variables[variable].append(copy := deepcopy(terms[term]))
            copy.attrib.update({"name": f"not_{term}", "complement": "true"})
        elif term in terms and terms[f"not_{term}"].get("complement") != "true":
            raise self.error(
                f"the complement of '{term}' needs the name 'not_{term}', which is taken"
            )
        return f"not_{term}" if term in terms else term

    def model(self) -> Model:
        if len(self._variables) < 2:
            raise self.error("a fuzzy system needs an input variable and an output variable")
        document = Document(deepcopy(self.document.root), self.document.file, self.document.lines)
        standardise(document, is_noted=False)
        validate(document)
        return read_model(document)
