"""What the interactive shell does with each entry. It knows nothing of terminals."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from kosumi.app.tools.authoring.changes import in_order, typed_rows
from kosumi.app.tools.editing.kinds import RULES, read_as
from kosumi.app.tools.editing.vocabulary import signature
from kosumi.base.codes import Code
from kosumi.base.containers import by_first
from kosumi.base.errors import Place, did_you_mean, error
from kosumi.base.files import read_bytes, read_text
from kosumi.base.writing import write_file
from kosumi.kernel import Changes, Limits, Session, load
from kosumi.kernel.inspect import programs, runs
from kosumi.kernel.inspect import rules as checks
from kosumi.kernel.inspect.programs import checked_of
from kosumi.kernel.inspect.rules import Relation, Row, Rule, show_fact, show_value
from kosumi.kernel.inspect.text import (
    Preprocessor,
    code_tokens,
    given_options,
    parse,
    parse_atom,
    parse_conditions,
    tree,
)

INPUT = "<input>"
COMMANDS = {
    "why": ("FACT", "prove it, or show what it lacks"),
    "retract": ("FACT", "take back a given fact; _ matches anything"),
    "relations": ("", "list them, with their sizes"),
    "reload": ("", "read the files again, and keep what was typed"),
    "save": ("FILE", "write what was typed as a rule file"),
    "help": ("", "this"),
    "quit": ("", "leave"),
}
_FORMS = {
    'edge("a", "b").': "with a full stop, add a fact, a rule or a directive",
    'edge("a", x), x != "b"': "without one, query",
}
_MOST_SHOWN = 40
_QUERY = Relation("?", (), (), Place(INPUT))
_Fact = tuple[str, Row]


class Shell:
    """An entry that raises leaves the shell as it was."""

    def __init__(self, rules: Path | None, fact_dir: Path | None, limits: Limits, depth: int):
        self._rules, self._fact_dir, self._limits, self._depth = rules, fact_dir, limits, depth
        if rules:
            read_bytes(rules, limits)  # So that an error names it, and no line that we made up.
        self._statements: list[str] = []
        self._is_given: dict[_Fact, bool] = {}  # What was added, or retracted.
        self._session = self._started(self._statements)

    @property
    def relations(self) -> Mapping[str, Relation]:
        relations = checked_of(self._session).relations
        return {name: one for name, one in relations.items() if programs.is_named(one)}

    @property
    def symbols(self) -> Sequence[str]:
        return list(runs.symbols_of(self._session))

    def answer(self, entry: str) -> Iterator[str]:
        word = re.fullmatch(r"\s*:?([a-z]+)(?:\s+(?![\s(=<>!])(.*?))?\.?\s*", entry, re.DOTALL)
        if word and word[1] in COMMANDS:
            if bool(word[2]) != bool(COMMANDS[word[1]][0]):
                cause = f"write: {word[1]} {COMMANDS[word[1]][0]}".strip()
                raise error(Code.SYNTAX_ERROR, INPUT, cause)
            yield from getattr(self, f"_{word[1]}")(*filter(None, [word[2]]))
        elif word and not word[2] and word[1] not in self.relations:
            hint = did_you_mean(word[1], [*COMMANDS, *self.relations]) or "type help"
            cause = f"'{word[1]}' is neither a command nor a relation"
            raise error(Code.UNKNOWN_NAME, INPUT, cause, hint)
        elif relation := self.relations.get(entry.strip()):
            yield from _some([show_fact(relation.name, row) for row in self._matching(relation)])
        elif entry.lstrip().startswith("#"):
            yield from self._restarted([*self._statements, entry.strip()])
        elif entry.lstrip().startswith("?-"):
            yield from self._query(entry.replace("?-", "  ", 1))
        elif (code := code_tokens(entry)) and (code[0].text[0] == "." or code[-1].text == "."):
            yield from self._enter(entry)
        elif code:
            yield from self._query(entry)

    def _started(self, statements: Sequence[str]) -> Session:
        text = "\n".join([*self._inclusion(Path()), *statements])
        program = load(INPUT, text=text, limits=self._limits)
        folder = self._fact_dir or programs.facts_folder(program, self._rules or Path())
        session = program.session(facts_dir=folder)
        if typed := {fact: given for fact, given in self._is_given.items() if fact[0] in session}:
            added = by_first(fact for fact, given in typed.items() if given)
            session.update(add=added, retract=by_first(f for f in typed if not typed[f]))
        return session

    def _inclusion(self, folder: Path) -> list[str]:
        if self._rules is None:
            return []
        path = show_value(Path(os.path.relpath(self._rules, folder)).as_posix())
        if read_as(self._rules) == RULES:
            return [f"#include {path}" if self._has_macros([]) else f".include {path}"]
        return [f".import {path} as {re.sub(r'^(?=[0-9])|[^A-Za-z0-9]', '_', self._rules.stem)}"]

    def _has_macros(self, statements: Sequence[str]) -> bool:
        written = [read_text(self._rules, self._limits)] if self._rules else []
        return any(re.search(r"^\s*#\s*(define|include)", t, re.M) for t in (*written, *statements))

    def _expanded(self, entry: str) -> str:
        """With the macros of the rules and of earlier entries replaced."""
        options, before = given_options(), [*self._inclusion(Path()), *self._statements, ""]
        if not (options.macros or self._has_macros(self._statements)):
            return entry
        text = "\n".join(before) + entry
        source = Preprocessor(
            lambda path, at: read_text(path, self._limits, at) if at else text,
            options.include_dirs,
            options.macros,
        ).source(Path(INPUT), None)
        return source.text.split("\n", "\n".join(before).count("\n"))[-1]

    def _enter(self, entry: str) -> Iterator[str]:
        statements = parse(self._expanded(entry), INPUT)
        facts = [s for s in statements if isinstance(s, tree.Clause) and not s.body]
        if len(facts) < len(statements):
            return self._restarted([*self._statements, entry.strip()])
        uses = tree.variables(*(h for f in facts for h in f.heads), in_aggregates=False)
        for variable in (use for use in uses if use.name != checks.MISSING.value):
            hint = "a symbol needs double quotes, and a query has no full stop"
            cause = f"a fact cannot have the variable '{variable.name}'"
            raise error(Code.SYNTAX_ERROR, variable.place, cause, hint)
        queries = runs.queries_of(self._session)
        rules = [rule for fact in facts for rule in self._typed(fact)]
        rows = [(rule.relation.name, row) for rule in rules for row in runs.heads(queries, rule)]
        changes = self._session.add(by_first(rows))
        self._is_given |= dict.fromkeys(rows, True)
        return self._changed(changes)

    def _changed(self, changes: Changes) -> Iterator[str]:
        added, removed = (
            {
                name: typed_rows(checked_of(self._session).relations[name], rows)
                for name, rows in one.items()
            }
            for one in (changes.added, changes.removed)
        )
        return _signed(added, removed)

    def _restarted(self, statements: list[str]) -> Iterator[str]:
        session = self._started(statements)
        before, after = _contents(self._session), _contents(session)
        self._session, self._statements = session, statements
        added, removed = (
            {
                name: sorted(rows - other.get(name, set()), key=in_order)
                for name, rows in one.items()
            }
            for one, other in ((after, before), (before, after))
        )
        return _signed(added, removed)

    def _typed(self, clause: tree.Clause) -> list[Rule]:
        typed, checked = [], checked_of(self._session)
        relations = {
            name: checked.relations[name]
            for name in checked.relations.aliases
            if name in checked.relations
        }
        relations |= {**self.relations, _QUERY.name: _QUERY}
        for rule in checks.normalise(clause, relations, self._limits):
            checks.check_grounded(rule)
            typed.append(checks.with_types(rule, checked.functors, [], checked.types))
            checks.check_grounded(typed[-1])
        return typed

    def _asking(self, body: tree.Term) -> list[Rule]:
        return self._typed(tree.Clause((tree.Call(_QUERY.name, (), body.place),), body, ""))

    def _query(self, text: str) -> Iterator[str]:
        body = parse_conditions(self._expanded(text), INPUT)
        uses = tree.variables(body, in_aggregates=False)
        names = [*dict.fromkeys(v.name for v in uses if not re.match("_|(true|false)$", v.name))]
        queries, answers = runs.queries_of(self._session), set()
        for rule in self._asking(body):
            for solution in queries.solve(rule, rule.body, {}):
                answers.add(tuple((n, solution.values[n]) for n in names if n in solution.values))
                if not names:
                    return iter(["true"])
                if len(answers) > self._limits.max_tuples:
                    cause = f"the query has more than {self._limits.max_tuples:,} answers"
                    hint = "raise the limit with --max-tuples"
                    raise error(Code.PAST_LIMIT, body.place, cause, hint)
        ordered = sorted(answers, key=lambda one: [(n, in_order([v])) for n, v in one])
        lines = [", ".join(f"{n} = {show_value(v)}" for n, v in one) for one in ordered]
        return _some(lines) if lines else iter(["false"])

    def _matching(self, relation: Relation, arguments: Sequence[tree.Term] = ()) -> list[Row]:
        place = arguments[0].place if arguments else Place(INPUT)
        written = arguments or [tree.Variable(tree.WILDCARD, place)] * len(relation.types)
        terms = [
            tree.Variable(f"_{i}", term.place) if tree.is_wildcard(term) else term
            for i, term in enumerate(written)
        ]
        atom, queries = (
            tree.Call(relation.name, tuple(terms), place),
            runs.queries_of(self._session),
        )
        [rule] = self._asking(atom)
        found = [n for one in queries.solve(rule, rule.body, {}) for n in one.rows.values()]
        return sorted({queries.row(relation, number) for number in found}, key=in_order)

    def _why(self, fact: str) -> Iterator[str]:
        yield runs.why(self._session, fact).to_text(self._depth)

    def _retract(self, fact: str) -> Iterator[str]:
        atom = parse_atom(self._expanded(fact), INPUT)
        relation = checks.relation_of(atom, self.relations)
        rows = [(atom.name, row) for row in self._matching(relation, atom.arguments)]
        changes = self._session.retract(by_first(rows))
        self._is_given |= dict.fromkeys(rows, False)
        if rows and not changes:
            return iter(["nothing changed: rules derive it, as `why` shows"])
        return self._changed(changes)

    def _relations(self) -> Iterator[str]:
        contents = _contents(self._session)
        for name, relation in sorted(self.relations.items()):
            size = f"{len(contents[name]):,}" if name in contents else "on demand"
            yield f"{size:>9}  {signature(relation)}"

    def _reload(self) -> Iterator[str]:
        return self._restarted(self._statements)

    def _save(self, name: str) -> Iterator[str]:
        path = Path(name.strip("\"'")).expanduser()
        if os.path.lexists(path):
            cause = "this file is already there"
            raise error(Code.WOULD_OVERWRITE, path, cause, "choose another name")
        facts = [f"{show_fact(*fact)}." for fact, given in self._is_given.items() if given]
        lines = [*self._inclusion(path.parent), *self._statements, *facts]
        write_file(path, "".join(f"{line}\n" for line in lines))
        yield f"saved {path}"

    def _help(self) -> Iterator[str]:
        forms = _FORMS | {f"{word} {takes}": does for word, (takes, does) in COMMANDS.items()}
        return (f"{form:24}{does}" for form, does in forms.items())


def _contents(session: Session) -> dict[str, set[Row]]:
    lazy = {r.name for s in checked_of(session).strata if s.lazy for r in s.relations}
    relations = checked_of(session).relations
    return {n: {*typed_rows(relations[n], session[n])} for n in session if n not in lazy}


def _signed(added: Mapping[str, list[Row]], removed: Mapping[str, list[Row]]) -> Iterator[str]:
    lines = [
        f"{sign} {show_fact(name, row)}"
        for name in sorted({*added, *removed})
        for sign, rows in (("-", removed), ("+", added))
        for row in rows.get(name, ())
    ]
    return _some(lines)


def _some(lines: list[str]) -> Iterator[str]:
    yield from lines[:_MOST_SHOWN]
    if len(lines) > _MOST_SHOWN:
        yield f"… and {len(lines) - _MOST_SHOWN:,} more"
