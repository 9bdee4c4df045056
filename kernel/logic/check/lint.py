"""What is allowed but is probably a slip."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from kosumi.base.codes import Code
from kosumi.base.containers import by_first
from kosumi.base.errors import Diagnostic, Place, did_you_mean, error
from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.clauses import written_atoms
from kosumi.kernel.logic.check.expectations import MET
from kosumi.kernel.logic.check.functors import INTEGERS, utf8
from kosumi.kernel.logic.check.grounding import definitions
from kosumi.kernel.logic.check.patterns import RefusedPatternError, compile_pattern
from kosumi.kernel.logic.check.printing import show_condition, show_value, spelled_out
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Relation, Rule, Test, nested
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.lexer import PLACEHOLDER
from kosumi.kernel.logic.syntax.tree import Call, Clause, Constant, Term, Variable

_NO_VARIABLES = ("true", "false", "missing")


def _slip(place: Place, cause: str, hint: str) -> Diagnostic:
    return Diagnostic(Code.LIKELY_SLIP, place, cause, hint, "warning")


def variables_used_once(clause: Clause | tree.Subsumption) -> Iterator[Diagnostic]:
    """In the rule, or in its sentence alone."""
    uses = [use for term in (*clause.heads, clause.body) if term for use in _uses(term)]
    counts = Counter([*(use.name for use in uses), *re.findall(r"\{([\w?]+)", clause.sentence)])
    yield from unknown_placeholders(clause.sentence, {u.name for u in uses}, clause.heads[0].place)
    for use in uses:
        if counts[use.name] == 1 and use.name[0] != "_" and use.name not in _NO_VARIABLES:
            hint = did_you_mean(use.name, counts.keys() - {use.name})
            hint = hint or f"write _ or _{use.name} if any value will do"
            yield _slip(use.place, f"the variable '{use.name}' is used once", hint)


def unknown_placeholders(sentence: str, known: Collection[str], at: Place) -> Iterator[Diagnostic]:
    for name, _ in PLACEHOLDER.findall(sentence):
        if name not in known and not name[0].isdigit():
            hint = did_you_mean(name, known) or "it would be printed as it stands"
            yield _slip(
                at, f"the sentence above has {{{name}}}, and nothing here has that name", hint
            )


def unknown_terms(own: Sequence[Rule], given: Collection[str]) -> Iterator[Diagnostic]:
    """Symbols that stand where a fuzzy variable's terms do, or are compared with one, and are none.

    A column that only rules fill, and only with terms, counts too. But facts may yet be given for
    it, so there it is a warning. `given` are the relations that are known to have facts.
    """
    known: dict[tuple[Relation, int], list[str]] = {
        (atom.relation, 1): [term.name for term in atom.relation.source.terms]
        for rule in own
        for atom in rules.atoms(rule.body)
        if hasattr(atom.relation.source, "terms")
    }
    readers = by_first((atom.relation, rule) for rule in own for atom in rules.atoms(rule.body))
    concluding = by_first((rule.relation, rule) for rule in own if not rule.subsumes)
    for relation, column in (pending := list(known)):
        for rule in dict.fromkeys(readers.get(relation, ())):
            yield from _unknown_terms(rule, relation, column, known[relation, column])
            for i in range(len(rule.head)) if rule.relation.name not in given else ():
                each = [_terms_of(one, i, known) for one in concluding.get(rule.relation, ())]
                is_new = isinstance(rule.head[i], Variable) and (rule.relation, i) not in known
                if is_new and each and all(each):
                    known[rule.relation, i] = [*dict.fromkeys(t for some in each for t in some)]
                    pending.append((rule.relation, i))


def _terms_of(
    rule: Rule, column: int, known: Mapping[tuple[Relation, int], list[str]]
) -> list[str]:
    """What the head can have in the column, if that is a symbol or a term. Else nothing."""
    if isinstance(value := rule.head[column], Constant):
        return [value.value] * (value.type == tree.SYMBOL)
    atoms = (c for c in rule.body if isinstance(c, Atom) and not c.negated)
    uses = (
        (a.relation, i) for a in atoms for i, term in enumerate(a.arguments) if _is(term, value)
    )
    return next(filter(None, map(known.get, uses)), [])


def _is(term: Term, other: Term) -> bool:
    return isinstance(term, Variable) and isinstance(other, Variable) and term.name == other.name


def _unknown_terms(
    rule: Rule, relation: Relation, column: int, terms: list[str]
) -> Iterator[Diagnostic]:
    conditions = list(nested(rule.body))
    used = [
        c.arguments[column] for c in conditions if isinstance(c, Atom) and c.relation is relation
    ]
    same = rules.with_aliases(tree.names(*used), conditions)
    for test in (c for c in conditions if isinstance(c, Test) and c.operator in ("=", "!=")):
        if any(isinstance(s, Variable) and s.name in same for s in (test.left, test.right)):
            used += (test.left, test.right)
    for term in (one for one in used if isinstance(one, Constant) and one.value not in terms):
        cause = f"'{relation.name}' has no term {show_value(term.value)}"
        hint = did_you_mean(term.value, terms) or f"its terms are {', '.join(terms)}"
        is_sure = relation.compute is not None
        yield Diagnostic(
            Code.UNKNOWN_NAME, term.place, cause, hint, "error" if is_sure else "warning"
        )


def _uses(term: Term) -> Iterator[Variable]:
    if isinstance(term, Variable):
        yield term
    is_cast = isinstance(term, Call) and term.name == "as"
    for part in tree.parts(term)[: 1 if is_cast else None]:
        yield from _uses(part)


def unused_relations(
    relations: Iterable[Relation], clauses: Sequence[Clause], shown: set[str]
) -> Iterator[Diagnostic]:
    # A program with no outputs is run from Python, which may read whatever a rule concludes.
    used = shown | {atom.name for c in clauses for atom in written_atoms(c)[len(c.heads) :]}
    if not shown:
        used |= {head.name for clause in clauses if clause.body for head in clause.heads}
    for relation in relations:
        # A component is a library, of which an instance may need a part. Its names are longer.
        written = relation.place.line_text[relation.place.column - 1 :]
        is_own = "." not in relation.name or written.startswith(relation.name)
        if is_own and relation.name not in used and relation.name != MET and not relation.compute:
            cause = f"the relation '{relation.name}' is never used"
            hint = f"use it in a rule, or add .output {relation.name}"
            yield _slip(relation.place, cause, hint)


def integer_divisions(degree: Term, body: Sequence[Condition]) -> Iterator[Diagnostic]:
    """Those that a typed rule's degree is made from."""
    pending, defined = [degree], dict(definitions(body).values())
    while pending:
        term = pending.pop()
        pending += tree.parts(term)
        if isinstance(term, Variable) and term.name in defined:
            pending.append(defined.pop(term.name))
        if isinstance(term, Call) and term.name == "/" and term.type in INTEGERS:
            cause = "this division of integers feeds a degree, and drops the fraction"
            yield _slip(term.place, cause, "write 9.0 rather than 9")


def counts_with_wildcards(body: Sequence[Condition]) -> Iterator[Diagnostic]:
    """Each `count` that would give more if its wildcards had names."""
    for count in (c for c in nested(body) if isinstance(c, Aggregate) and c.by_assignment):
        atoms = [c for c in count.body if isinstance(c, Atom) and _hides_rows(c)]
        if not atoms or any(_compares_with_zero(c, count.result) for c in nested(body)):
            continue
        known = spelled_out(count.body)
        taken = {*map(rules.written_name, set().union(*map(rules.mentioned, nested(body))))}
        by_row, by_name, helpers = list(count.body), list(count.body), []
        for atom in atoms:
            place, columns = count.body.index(atom), atom.relation.columns
            named = [_named(*pair, taken) for pair in zip(atom.arguments, columns, strict=True)]
            by_row[place] = replace(atom, arguments=tuple(named))
            kept = [Variable(name, atom.place) for name in sorted(tree.names(*atom.arguments))]
            some = replace(atom.relation, name=f"some_{atom.relation.name.replace('.', '_')}")
            by_name[place] = Atom(some, tuple(kept), atom.place)
            head, row = show_condition(by_name[place], known), show_condition(atom, known)
            helpers.append(f"{head} :- {row}.")
        rows, once = (show_condition(replace(count, body=(*b,)), {}) for b in (by_row, by_name))
        cause = "this count takes rows that differ only under '_' as one"
        hint = f"to count every row, write {rows}; to count as now, {once} with {' '.join(helpers)}"
        yield _slip(count.place, cause, hint)


def _hides_rows(atom: Atom) -> bool:
    key = atom.arguments[: atom.relation.key_width]
    return not atom.negated and any(map(tree.is_wildcard, key))


def _named(term: Term, column: str, taken: set[str]) -> Term:
    if not tree.is_wildcard(term):
        return term
    name = f"_{column}"
    while name in taken:
        name = f"_{name}"
    taken.add(name)
    return Variable(name, term.place)


def _compares_with_zero(c: Condition, result: Variable) -> bool:
    sides = (c.left, c.right) if isinstance(c, Test) else ()
    return result in sides and any(isinstance(s, Constant) and s.value == 0 for s in sides)


def pattern_problems(pattern: Constant) -> Iterator[Diagnostic]:
    """Raises KosumiError for a pattern that `match` refuses."""
    text = str(pattern.value)
    try:
        is_valid = compile_pattern(utf8(text))
    except RefusedPatternError as problem:
        hint = "split it into several conditions, with match, !match, strlen or substr"
        raise error(Code.BAD_PATTERN, pattern.place, str(problem), hint) from None
    if not is_valid:
        cause = "this is not a valid pattern, so neither it nor its negation holds"
        yield Diagnostic(Code.BAD_PATTERN, pattern.place, cause, severity="warning")
    elif split := re.search(r"([^\0-\x7f])(?:[*+?{]|[^][]*\])", text):
        cause = f"a pattern works on bytes, so […] or a quantifier takes {split[1]} apart"
        hint = f"put it in a group, as in ({split[1]})+ or (a|{split[1]})"
        yield _slip(pattern.place, cause, hint)
