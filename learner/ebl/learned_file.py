"""The learner's output: one rule file that needs no other, and reading its rules' origins back.

Above each rule a comment has its derivation, from which the rule can be made again.
"""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from kosumi.base.codes import Code
from kosumi.base.containers import by_first, reachable
from kosumi.base.errors import KosumiError, Place, error
from kosumi.base.files import read_text, unsaved
from kosumi.base.limits import Limits
from kosumi.kernel import load
from kosumi.kernel.inspect import rules as kernel
from kosumi.kernel.inspect.rules import Aggregate, Atom, Condition, Relation, Rule, atoms
from kosumi.kernel.inspect.runs import steps_taken
from kosumi.kernel.inspect.text import format_rules, lexer, parse, passages, provenance, tree
from kosumi.learner.ebl import source
from kosumi.learner.ebl.derivation import Derivation, parse_derivation
from kosumi.learner.ebl.examples import Example
from kosumi.learner.ebl.learned import LearnedRule
from kosumi.learner.ebl.printing import Printer
from kosumi.learner.ebl.settings import Settings
from kosumi.learner.ebl.source import SourcePiece
from kosumi.learner.ebl.terms import may_fail
from kosumi.learner.ebl.theory import ONE_ROW, OPERATIONAL, Theory

_EXAMPLES_TO_TRY = 3
_THEORY = "// From the theory:"
_NOTES = re.compile(
    r'^// Rule ([0-9]+), from example "(.*?)": (.*)\n(?:.*\n)*?// Derivation: (.*)', re.M
)
_LAZY = ("magic", "no_magic", kernel.INLINE)


@dataclass(frozen=True)
class LearnedFile:
    """With `on_demand`, what the goals' own rules read is derived only for the keys left open."""

    theory: Theory
    rules: Sequence[LearnedRule]
    settings: Settings
    reorder: Callable[[Rule], Rule]
    on_demand: bool

    def text(self, out: Path) -> str:
        theory, goals = self.theory, ", ".join(goal.name for goal in self.theory.goals)
        name = _one_line(provenance.relative(theory.path, out))
        promise = (
            "They never conclude more than it does, and may conclude less."
            if self.settings.alone
            else "Its own rules come after them, so the conclusions are exactly the theory's."
        )
        parts = [
            f"// Rules for {goals}, learned from {name}.\n// {promise}\n",
            source.pragma(theory.path, theory.hash, out),
            *(self._rule(rule, out) for rule in self.rules),
            f"\n{_THEORY}\n",
            "".join(str(source.moved(piece, out)) for piece in self._pieces()),
        ]
        shown = {d.relation for d in theory.checked.directives if d.kind == "output"}
        parts += [f".output {goal.name}" for goal in theory.goals if goal.name not in shown]
        return format_rules("\n".join(parts) + "\n", str(out))

    def demand_pays(self, examples: Sequence[Example]) -> bool:
        """Whether deriving on demand halves the work. It has a price of its own."""
        theory, examples, steps = self.theory, examples[:_EXAMPLES_TO_TRY], []
        trial = theory.path.with_name(f"{theory.path.name}.trial")
        for on_demand in (False, True):
            try:
                with unsaved({trial: replace(self, on_demand=on_demand).text(trial)}):
                    program = load(trial, functors=theory.functors, limits=theory.limits)
                results = [program.run(one.facts, facts_dir=one.folder) for one in examples]
            except KosumiError:  # Past a limit, perhaps; the plain form is as safe as the theory.
                return False
            steps.append(sum(map(steps_taken, results)))
        return 2 * steps[1] < steps[0]

    def _rule(self, learned: LearnedRule, out: Path) -> str:
        lines = by_first((provenance.relative(Path(f), out), str(n)) for f, n in learned.sources)
        sources = "; ".join(f"{file}:{', '.join(some)}" for file, some in lines.items())
        if built_on := learned.built_on:
            numbers = ", ".join(map(str, built_on))
            sources += f", by way of rule{'s' * (len(built_on) > 1)} {numbers}"
        notes = [f'Rule {learned.number}, from example "{learned.example}": {learned.fact}']
        notes.append(f"Comes from {sources}.")
        if learned.utility is not None:
            use = f"Serves in {learned.examples} example{'s' * (learned.examples != 1)}"
            notes.append(f"{use}. Utility: {learned.utility:+,.0f} steps an example.")
        notes.append(f"Derivation: {learned.derivation.text}")
        printer = Printer(learned.rule)
        told = textwrap.wrap(printer.sentence(), 96, break_long_words=False, break_on_hyphens=False)
        comments = [f"// {note}" for note in notes] + [f"/// {line}" for line in told]
        return "\n".join(["", *map(_one_line, comments), printer.text()])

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
                    yield source.reordered(piece, self._orders(piece))
                elif heads & exact or (heads <= declared and _is_fact(statement)):
                    yield piece
            elif not self.settings.alone or self._is_needed(piece, declared):
                yield piece

    def _carried(self) -> tuple[set[str], set[str]]:
        """The relations whose rules go into the file, and those that are declared in it."""
        theory = self.theory
        if not self.settings.alone:
            return {*theory.checked.relations}, {*theory.checked.relations}
        goals = {goal.name for goal in theory.goals}
        named = [(a, a in r.rule.body) for r in self.rules for a in atoms(r.rule.body)]
        exact = {a.relation.name for a, is_top in named if not (is_top and _may_be_less(a, goals))}
        clauses = [p.statement for p in theory.pieces if isinstance(p.statement, tree.Clause)]
        rules = by_first((head.name, c) for c in clauses if not _is_fact(c) for head in c.heads)
        imports = by_first((name.partition(".")[0], name) for name in theory.checked.relations)

        def needed_by(name: str) -> list[str]:
            """What its rules name; and with one relation of an import come all the others."""
            used = [atom.name for c in rules.get(name, ()) for atom in kernel.written_atoms(c)]
            return used if theory.declares(name) else used + imports.get(name.partition(".")[0], [])

        exact = reachable(exact, needed_by)
        # Whatever facts the theory takes can be given to its rules, needed or not.
        given = {name for name, r in theory.checked.relations.items() if not theory.rules(r)}
        return exact, exact | goals | set(filter(theory.declares, given))

    def _is_needed(self, piece: SourcePiece, declared: set[str]) -> bool:
        match statement := piece.statement:
            case tree.Directive():
                is_input = statement.kind == "input" and statement.relation in declared
                return is_input or self.theory.is_goal(statement.relation)
            case tree.Import():
                return any(name.partition(".")[0] == statement.name for name in declared)
            case tree.Pragma():
                return statement.key not in (OPERATIONAL, ONE_ROW, provenance.PRAGMA)
        return statement is not None

    def _qualifiers(self, name: str, declaration: tree.Declaration, exact: set[str]) -> list[str]:
        theory, own = self.theory, list(declaration.qualifiers)
        relation = theory.checked.relations[name]
        if relation in theory.goals:
            if not self.rules:
                return own
            is_planned = name in exact and _needs_planner(relation, theory)
            added = [kernel.AS_WRITTEN] * (not is_planned) + [
                kernel.IN_ORDER
            ] * self.settings.takes("order")
            return [qualifier for qualifier in own if qualifier not in _LAZY] + added
        if self.settings.alone and not theory.is_goal(name):
            return [qualifier for qualifier in own if qualifier not in ("output", "printsize")]
        is_asked = self.on_demand and not {*own} & {*_LAZY} and relation in self._asked()
        return [*own, "magic"] if is_asked else own

    def _asked(self) -> set[Relation]:
        """The derived relations that only the theory's rules for the goals need."""
        theory = self.theory
        read = {a.relation for g in theory.goals for r in theory.rules(g) for a in atoms(r.body)}
        named = {a.relation for learned in self.rules for a in atoms(learned.rule.body)}
        return {r for r in read - named - {*theory.goals} if theory.rules(r)}

    def _orders(self, piece: SourcePiece) -> list[Sequence[Condition]]:
        places = {head.place for head in piece.heads}
        return [self.reorder(r).body for r in self.theory.checked.rules if r.place in places]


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
    arguments = (term for head in clause.heads for term in head.arguments)
    return not clause.body and all(isinstance(term, tree.Constant) for term in arguments)


def _one_line(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)
