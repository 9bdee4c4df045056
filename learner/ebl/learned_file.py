"""The learner's output: one rule file that needs no other, and reading its rules' origins back.

Above each rule a comment has its derivation, from which the rule can be made again.
"""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from kosumi.base.codes import Code
from kosumi.base.containers import by_first, reachable
from kosumi.base.errors import KosumiError, Place, error
from kosumi.base.files import read_text
from kosumi.base.limits import Limits
from kosumi.base.wording import counted
from kosumi.kernel.inspect import rules as kernel
from kosumi.kernel.inspect.programs import on_demand
from kosumi.kernel.inspect.rules import Aggregate, Atom, Condition, Relation, Rule, atoms
from kosumi.kernel.inspect.text import (
    format_rules,
    lexer,
    parse,
    passages,
    provenance,
    renaming,
    tree,
)
from kosumi.learner.drafting import source
from kosumi.learner.drafting.source import SourcePiece
from kosumi.learner.drafting.terms import may_fail
from kosumi.learner.ebl.derivation import Derivation, parse_derivation
from kosumi.learner.ebl.learned import LearnedRule
from kosumi.learner.ebl.printing import Printer
from kosumi.learner.ebl.settings import Settings
from kosumi.learner.ebl.sharing import shared
from kosumi.learner.ebl.theory import ONE_ROW, OPERATIONAL, Theory

_LEFT_OPEN = "A case of the theory that no learned rule covers."
_SHARED = "// What several of these rules have in common."
_THEORY = "// From the theory:"
_NOTES = re.compile(
    r'^// Rule ([0-9]+), from example "(.*?)": (.*)\n(?:.*\n)*?// Derivation: (.*)', re.M
)
_LAZY = ("magic", "no_magic", kernel.INLINE)


class Case(NamedTuple):
    """One of the ways in which a goal can be derived, and a learned rule that concludes as much."""

    rule: Rule
    covered_by: LearnedRule | None


@dataclass(frozen=True)
class LearnedFile:
    """`cases`, if there are any, stand in for the theory's own rules for the goals.

    What is `on_demand` is derived only for the keys that are asked for. With `shares`, a join
    that several rules have in common is worked out once.
    """

    theory: Theory
    settings: Settings = field(compare=False)
    reorder: Callable[[Rule], Rule] = field(compare=False)
    rules: tuple[LearnedRule, ...] = ()
    cases: tuple[Case, ...] = ()
    on_demand: frozenset[Relation] = frozenset()
    shares: bool = False

    def ordered(self) -> list[LearnedRule]:
        """The learned rules, those that can give the highest degree first."""
        rules = list(self.rules)
        if self.settings.takes("order"):
            rules.sort(key=lambda rule: (-rule.greatest_degree, -rule.facts))
        return sorted(rules, key=lambda rule: self.theory.goals.index(rule.rule.relation))

    def left_open(self) -> list[Rule]:
        return [case.rule for case in self.cases if case.covered_by not in self.rules]

    def needed(self) -> set[Relation]:
        """The relations that a run must derive, wholly or in part."""
        theory = self.theory
        own = [rule for goal in theory.goals for rule in theory.rules(goal)]
        rules = [one.rule for one in self.rules] + (self.left_open() if self.cases else own)
        named = {atom.relation for rule in rules for atom in atoms(rule.body)}
        named |= {r for name, r in theory.checked.relations.items() if name in theory.checked.shown}

        def read(relation: Relation) -> Iterator[Relation]:
            rules = () if relation in theory.goals else theory.rules(relation)
            return (atom.relation for rule in rules for atom in atoms(rule.body))

        return reachable(named, read)

    def text(self, out: Path) -> str:
        theory, goals = self.theory, ", ".join(goal.name for goal in self.theory.goals)
        name = _one_line(provenance.relative(theory.path, out))
        promise = "Its own rules come after them, so the conclusions are exactly the theory's."
        if self.settings.alone:
            promise = "They never conclude more than it does, and may conclude less."
        elif self.cases:
            promise = "The rules here cover every case, so the answer is exactly the theory's."
        learned, helpers = self.ordered(), list[Rule]()
        rules = [rule.rule for rule in learned] + self.left_open()
        if self.shares:
            rules, helpers = shared(rules, theory.checked.relations)
        parts = [
            f"// Rules for {goals}, learned from {name}.\n// {promise}\n",
            source.pragma(theory.path, theory.hash, out),
            *(_written(rule, _notes(one, out)) for one, rule in zip(learned, rules, strict=False)),
            *(_written(rule, [_LEFT_OPEN]) for rule in rules[len(learned) :]),
            *map(_with_declaration, helpers),
            f"\n{_THEORY}\n",
            "".join(str(source.moved(piece, out)) for piece in self._pieces()),
        ]
        shown = {d.relation for d in theory.checked.directives if d.kind == "output"}
        parts += [f".output {goal.name}" for goal in theory.goals if goal.name not in shown]
        return format_rules("\n".join(parts) + "\n", str(out))

    def _pieces(self) -> Iterator[SourcePiece]:
        exact, declared = self._carried()
        for piece in self.theory.pieces:
            statement, heads = piece.statement, {head.name for head in piece.heads}
            if isinstance(statement, tree.Declaration):
                wanted = [name.name for name in statement.names if name.name in declared]
                if wanted:
                    qualifiers = {name: self._qualifiers(name, statement, exact) for name in wanted}
                    yield source.declared(piece, qualifiers)
            elif isinstance(statement, tree.Clause):
                if heads & exact and statement.body and any(map(self.theory.is_goal, heads)):
                    if not (self.cases and all(map(self.theory.is_goal, heads))):
                        yield source.reordered(piece, self._orders(piece)) if self.rules else piece
                elif heads & exact or (heads <= declared and _is_fact(statement)):
                    yield piece
            elif not self.settings.alone or self._is_needed(piece, exact, declared):
                yield piece

    def _carried(self) -> tuple[set[str], set[str]]:
        """The relations whose rules go into the file, and those that are declared in it."""
        theory = self.theory
        if not self.settings.alone:
            return {*theory.checked.relations}, {*theory.checked.relations}
        goals = {goal.name for goal in theory.goals}
        named = [(a, a in r.rule.body) for r in self.rules for a in atoms(r.rule.body)]
        exact = {a.relation.name for a, is_top in named if not (is_top and _may_be_less(a, goals))}
        exact |= {name for piece in theory.pieces for name in piece.needs}
        statements = [piece.statement for piece in theory.pieces if piece.statement]
        rules = by_first((name, s) for s in statements for name in _defined_by(s))
        imports = by_first((name.partition(".")[0], name) for name in theory.checked.relations)

        def needed_by(name: str) -> list[str]:
            """What its rules name; and with one relation of an import come all the others."""
            used = [other for s in rules.get(name, ()) for other in renaming.relations_named(s)]
            return used if theory.declares(name) else used + imports.get(name.partition(".")[0], [])

        exact = reachable(exact, needed_by)
        # Whatever facts the theory takes can be given to its rules, needed or not.
        given = {name for name, r in theory.checked.relations.items() if not theory.rules(r)}
        return exact, exact | goals | set(filter(theory.declares, given))

    def _is_needed(self, piece: SourcePiece, exact: set[str], declared: set[str]) -> bool:
        match statement := piece.statement:
            case tree.Directive():
                is_input = statement.kind == "input" and statement.relation in declared
                return is_input or self.theory.is_goal(statement.relation)
            case tree.Subsumption():
                return statement.dominated.name in exact
            case tree.SizeLimit():
                return statement.relation.name in exact
            case tree.Import():
                return any(name.partition(".")[0] == statement.name for name in declared)
            case tree.Pragma():
                return statement.key not in (OPERATIONAL, ONE_ROW, provenance.PRAGMA)
        return statement is not None

    def _qualifiers(self, name: str, declaration: tree.Declaration, exact: set[str]) -> list[str]:
        theory, own = self.theory, list(declaration.qualifiers)
        relation = theory.checked.relations[name]
        if relation in theory.goals:
            if not (self.rules or self.cases):
                return own
            is_planned = name in exact and _needs_planner(relation, theory)
            is_ordered = bool(self.rules) and self.settings.takes("order")
            added = [kernel.AS_WRITTEN] * (not is_planned) + [kernel.IN_ORDER] * is_ordered
            return [qualifier for qualifier in own if qualifier not in _LAZY] + added
        if self.settings.alone and not theory.is_goal(name):
            return [qualifier for qualifier in own if qualifier not in ("output", "printsize")]
        if relation in self.on_demand:
            return [*own, "magic"]
        return own + ["no_magic"] * (relation in self._whole)

    @cached_property
    def _whole(self) -> set[Relation]:
        """The derived relations that would be on demand only because one that is reads them."""
        theory = self.theory
        below = theory.below(self.on_demand) - {*theory.goals} - on_demand(theory.program)
        return {r for r in below if theory.rules(r) and r not in theory.checked.inline}

    def _orders(self, piece: SourcePiece) -> list[Sequence[Condition]]:
        places = {head.place for head in piece.heads}
        return [self.reorder(r).body for r in self.theory.checked.rules if r.place in places]


def _notes(learned: LearnedRule, out: Path) -> list[str]:
    lines = by_first((provenance.relative(Path(f), out), str(n)) for f, n in learned.sources)
    sources = "; ".join(f"{file}:{', '.join(some)}" for file, some in lines.items())
    if built_on := learned.built_on:
        numbers = ", ".join(map(str, built_on))
        sources += f", by way of rule{'s' * (len(built_on) > 1)} {numbers}"
    notes = [f'Rule {learned.number}, from example "{learned.example}": {learned.fact}']
    notes.append(f"Comes from {sources}.")
    if learned.utility is not None:
        use = f"Serves in {counted(learned.examples, 'example')}"
        notes.append(f"{use}. Utility: {learned.utility:+,.0f} steps an example.")
    return [*notes, f"Derivation: {learned.derivation.text}"]


def _written(rule: Rule, notes: Sequence[str]) -> str:
    printer = Printer(rule)
    told = textwrap.wrap(printer.sentence(), 96, break_long_words=False, break_on_hyphens=False)
    comments = [f"// {note}" for note in notes] + [f"/// {line}" for line in told]
    return "\n".join(["", *map(_one_line, comments), printer.text()])


def _with_declaration(rule: Rule) -> str:
    relation = rule.relation
    columns = ", ".join(map("{}: {}".format, relation.columns, relation.types))
    return f"\n{_SHARED}\n.decl {relation.name}({columns})\n{Printer(rule).text()}"


def not_learned(path: Path) -> KosumiError:
    cause = f'these are not learned rules: there is no .pragma "{provenance.PRAGMA}"'
    return error(Code.STALE_LEARNED_RULES, path, cause)


class Origin(NamedTuple):
    """What the comments above a learned rule say. `built_on` are numbers of earlier rules."""

    place: Place
    goal: str
    number: int
    example: str
    fact: str
    built_on: frozenset[int]
    derivation_text: str

    def derivation(self, theory: Theory) -> Derivation:
        try:
            return replace(parse_derivation(self.derivation_text, theory), via=self.built_on)
        except ValueError:
            goals = " or ".join(goal.name for goal in theory.goals)
            cause = f"this is not a derivation of {goals} by the theory"
            hint = "to learn for other goals, give -o another name"
            raise error(Code.STALE_LEARNED_RULES, self.place, cause, hint) from None


def origins(path: Path, limits: Limits) -> Iterator[Origin]:
    """Of the file's own learned rules: its theory may hold others."""
    for passage in passages(read_text(path, limits), str(path)):
        comments = [token.text for token in passage.tokens if token.kind == lexer.COMMENT]
        if _THEORY in comments:
            return
        match passage.statements, _NOTES.search("\n".join(comments)):
            case [tree.Clause(heads=[head])], re.Match() as notes:
                ways = re.search(r"by way of rules? ([0-9, ]+)\.\n", notes[0])
                built_on = frozenset(map(int, re.findall("[0-9]+", ways[1] if ways else "")))
                number, example, fact, text = notes.groups()
                yield Origin(head.place, head.name, int(number), example, fact, built_on, text)


def origins_to_resume(path: Path, theory: Theory) -> Iterator[Origin]:
    """Raises KosumiError unless the file was learned from the theory as it stands."""
    statements = parse(read_text(path, theory.limits), str(path))
    pragmas = (s for s in statements if isinstance(s, tree.Pragma))
    if not (record := next((p.value for p in pragmas if p.key == provenance.PRAGMA), None)):
        raise not_learned(path)
    if provenance.recorded(record, path)[1] != theory.hash:
        cause = f"these rules were not learned from '{theory.path}' as it is now"
        raise error(Code.STALE_LEARNED_RULES, path, cause, "leave out --resume to start again")
    return origins(path, theory.limits)


def _needs_planner(goal: Relation, theory: Theory) -> bool:
    """Whether the theory's own rules could run slowly, or into an error, in a fixed order."""
    conditions = [c for rule in theory.rules(goal) for c in rule.body]
    joins = any(isinstance(c, Aggregate) and len(atoms(c.body)) > 1 for c in conditions)
    return joins or theory.is_recursive(goal) or any(map(may_fail, conditions))


def _may_be_less(atom: Atom, goals: set[str]) -> bool:
    """Whether the atom is a goal's, and stays true with only the facts that learned rules give."""
    is_rising = not atom.relation.graded or tree.is_wildcard(atom.arguments[-1])
    return atom.relation.name in goals and not atom.negated and is_rising


def _is_fact(clause: tree.Clause) -> bool:
    return not clause.body and len(kernel.written_atoms(clause)) == len(clause.heads)


def _defined_by(s: tree.Statement) -> list[str]:
    """The relations whose rows the statement makes depend on others."""
    if isinstance(s, tree.Declaration) and s.delta_of:
        return [s.names[0].name]
    is_rule = isinstance(s, tree.Subsumption) or (isinstance(s, tree.Clause) and not _is_fact(s))
    return [head.name for head in getattr(s, "heads", ())] * is_rule


def _one_line(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)
