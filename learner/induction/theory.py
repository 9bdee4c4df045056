"""The rule file that a goal is learned in: its background, its own rules for the goal, and
running it with other rules in their place."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.containers import by_first, reachable
from kosumi.base.errors import Diagnostic, KosumiError, Place, did_you_mean, error
from kosumi.base.limits import Limits, OutOfTimeError
from kosumi.kernel import Result, load
from kosumi.kernel.inspect.programs import checked_of
from kosumi.kernel.inspect.rules import Relation, Row, atoms, joined, present
from kosumi.kernel.inspect.text import DEGREE, Token, Variable, lexer, tree
from kosumi.learner.drafting import source
from kosumi.learner.drafting.source import SourcePiece
from kosumi.learner.induction.background import Extension

OWN = "induce_"  # Starts the names of the relations that trial runs add.
_MOST_MATCHES = 1_000_000


@dataclass(frozen=True, eq=False)
class WrittenRule:
    """A rule for the goal, as the texts of its head's arguments and of its conditions.

    `variables` has those that a new condition may use, each with its column's name and type.
    """

    piece: SourcePiece
    place: Place
    head: Sequence[str]
    conditions: Sequence[str]
    sentence: str
    variables: Mapping[str, tuple[str, str, str]]

    def without(self, dropped: int | None) -> tuple[list[str], list[str]]:
        """The other conditions, and the variables that they name."""
        kept = [text for i, text in enumerate(self.conditions) if i != dropped]
        words = {token.text for text in kept for token in lexer.code_tokens(text)}
        return kept, [name for name in self.variables if name in words]


class GoalTheory:
    """`facts` and `folder` are the background's, as `run` takes them."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        goal: str,
        facts: Mapping[str, Any],
        folder: Path | None,
        functors: Mapping[str, Callable[..., Any]] | None,
        limits: Limits,
    ) -> None:
        self.path, self.folder, self.facts = Path(path), folder, facts
        self._functors, self._limits = functors, limits
        self.program = load(path, functors=functors, limits=limits)
        self.checked = checked_of(self.program)
        self.pieces = source.read_pieces(self.path, limits)
        self.goal = self._find_goal(goal)
        self.warnings: list[Diagnostic] = []
        self.rules = [rule for piece in self.pieces for rule in self._written_rules(piece)]
        reads = [
            (a.relation, rule.relation) for rule in self.checked.rules for a in atoms(rule.body)
        ]
        self._readers = by_first(reads)
        after = self.resting_on(self._readers.get(self.goal, ()))
        self.is_recursive = bool(self.rules) and self.goal in after
        statements = (piece.statement for piece in self.pieces)
        self._members = {
            one.name.name: [member.name for member in one.members]
            for one in statements
            if isinstance(one, tree.TypeDeclaration)
        }

    def resting_on(self, relations: Iterable[Relation]) -> set[Relation]:
        """The relations, and all whose rules read them, however indirectly."""
        return reachable(relations, lambda relation: self._readers.get(relation, ()))

    def warn(self, place: Place, cause: str, hint: str = "") -> None:
        self.warnings.append(Diagnostic(Code.LIKELY_SLIP, place, cause, hint, "warning"))

    def are_related(self, *types: str) -> bool:
        """Whether one of two declared types is defined from the other."""
        a, b = (type_.removesuffix("?") for type_ in types)
        return any(
            one in reachable([other], lambda type_: self._members.get(type_, ()))
            for one, other in ((a, b), (b, a))
        )

    def declaration(self, name: str) -> str:
        """Of one more relation with the goal's columns."""
        columns = zip(self.goal.columns, self.goal.declared_types, strict=True)
        return f".decl {name}({', '.join(f'{column}: {type_}' for column, type_ in columns)})\n"

    def text(self, out: Path, replaced: Mapping[WrittenRule, str]) -> str:
        """The file as `out` must have it, with includes put in, and reading no rows of the goal."""
        edits = by_first((rule.piece, rule) for rule in replaced)
        parts = []
        for piece in self.pieces:
            statement = piece.statement
            if piece in edits:
                parts.append(self._edited(piece, {r.place: replaced[r] for r in edits[piece]}))
            elif isinstance(statement, tree.Declaration) and "input" in statement.qualifiers:
                own = {name.name: list(statement.qualifiers) for name in statement.names}
                own.get(self.goal.name, ["input"]).remove("input")
                parts.append(str(source.declared(piece, own)))
            elif isinstance(statement, tree.Directive) and self.reads_labels(statement):
                parts.append(str(replace(piece, text="")))
            else:
                parts.append(str(source.moved(piece, out)))
        return "".join(parts)

    def reads_labels(self, directive: tree.Directive) -> bool:
        return (directive.kind, directive.relation) == ("input", self.goal.name)

    def run(self, more: str, facts: Mapping[str, Any], most_tuples: int | None = None) -> Result:
        """With this text in place of the goal's rules, and these facts beside the background's."""
        trial = self.path.with_name(f"{self.path.stem}.trial.dl")
        limits = replace(self._limits, max_tuples=most_tuples or self._limits.max_tuples)
        text = f"{self.text(trial, dict.fromkeys(self.rules, ''))}\n{more}"
        program = load(trial, text=text, functors=self._functors, limits=limits)
        return program.run({**self.facts, **facts}, facts_dir=self.folder)

    def matches(
        self, rule: WrittenRule, dropped: int | None, goal_rows: Sequence[Row], size: int
    ) -> Extension | None:
        """The head and the variables in each way that the rule holds, given rows of the goal.

        None if, without the condition, it is no rule or has too many matches beside the
        background's `size`.
        """
        conditions, names = rule.without(dropped)
        goal = self.goal
        columns = [*zip(goal.columns, goal.types, goal.declared_types, strict=True)]
        columns += [rule.variables[name] for name in names]
        declared = ", ".join(f"c{i}: {type_}" for i, (_, type_, _) in enumerate(columns))
        head = f"{OWN}matches({', '.join([*rule.head, *names])})"
        text = f".decl {OWN}matches({declared})\n{head} :- {', '.join(conditions) or 'true'}."
        most = None if dropped is None else 2 * size + _MOST_MATCHES
        try:
            rows = self.run(text, {goal.name: goal_rows}, most)[f"{OWN}matches"]
        except KosumiError as problem:
            if dropped is None or isinstance(problem, OutOfTimeError):
                raise
            return None
        headings, types, declared_types = zip(*columns, strict=True)
        relation = Relation(head, headings, types, rule.place, declared_types=declared_types)
        return Extension(relation, rows, is_written=True)

    def _find_goal(self, name: str) -> Relation:
        relations = self.checked.relations
        if name not in relations:
            hint = did_you_mean(name, relations) or f"declare it: .decl {name}(x: symbol)"
            raise error(Code.UNKNOWN_NAME, self.path, f"unknown goal '{name}'", hint)
        goal = relations[name]
        declarations = (
            p.statement for p in self.pieces if isinstance(p.statement, tree.Declaration)
        )
        is_own = any(one.name == name for statement in declarations for one in statement.names)
        if not is_own or goal in self.checked.inline:
            cause = (
                f"the goal '{name}' is {'inline' if is_own else 'from an import or a component'}"
            )
            raise error(Code.NOT_STORED, goal.place, cause, "declare a stored relation as the goal")
        if goal.graded or not goal.types:
            cause = f"the goal '{name}' has {'a degree' if goal.graded else 'no columns'}"
            hint = (
                "rules are learned from rows that hold or do not; for a number, induce from a table"
            )
            raise error(Code.CANNOT_LEARN, goal.place, cause, hint)
        return goal

    def _written_rules(self, piece: SourcePiece) -> Iterator[WrittenRule]:
        statement = piece.statement
        if not (isinstance(statement, tree.Clause) and statement.body):
            return
        heads, body = _parts(piece)
        alternatives = source.split(body, ";")
        conditions = [*map(lexer.one_line, source.split(body, ","))]
        conditions = conditions if len(alternatives) == 1 else [f"({lexer.one_line(body)})"]
        for head, tokens in zip(statement.heads, heads, strict=True):
            if head.name == self.goal.name:
                terms = [*map(lexer.one_line, source.split(tokens[2:-1], ","))]
                variables = {n: c for n, c in self._variables(head.place).items() if n not in terms}
                yield WrittenRule(
                    piece, head.place, terms, conditions, statement.sentence, variables
                )

    def _variables(self, place: Place) -> dict[str, tuple[str, str, str]]:
        """Those that have a value in every alternative of the rule whose head is here."""
        forms = [rule for rule in self.checked.rules if rule.place == place]
        found = (
            {name: (name, type_, type_) for name, type_ in forms[0].types.items()} if forms else {}
        )
        for atom in reversed(joined(forms[0].body) if forms else ()):
            relation = atom.relation
            for c, term in enumerate(atom.arguments):
                if isinstance(term, Variable) and term.name in found:
                    type_, declared = found[term.name][1], relation.declared_types[c]
                    declared = present(type_) if declared == DEGREE else declared
                    found[term.name] = relation.columns[c], type_, declared
        return {
            name: column
            for name, column in found.items()
            if lexer.is_name(name) and name[0] != "_" and all(name in rule.types for rule in forms)
        }

    def _edited(self, piece: SourcePiece, replaced: Mapping[Place, str]) -> str:
        """A rule with several heads keeps those that are not replaced."""
        heads, body = _parts(piece)
        pairs = zip(piece.heads, heads, strict=True)
        kept = [lexer.one_line(tokens) for head, tokens in pairs if head.place not in replaced]
        if kept:
            rest = str(replace(piece, text=f"{', '.join(kept)} :- {lexer.one_line(body)}."))
        else:
            comments = [line for line in piece.before if not line.startswith("///")]
            rest = str(replace(piece, before=comments, text=""))
        return rest + "".join(replaced.values())


def _parts(piece: SourcePiece) -> tuple[Iterable[Sequence[Token]], Sequence[Token]]:
    heads, body = source.split(piece.code[:-1], ":-")
    return source.split(heads, ","), body
