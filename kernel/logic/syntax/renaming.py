"""The names of relations and types in a statement, and the statement with other names."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.tree import AggregateTerm, Call, Statement, Term, Variable

RELATION, TYPE, INSTANCE = "relation", "type", "instance"  # A type's branches count as types.
Renaming = Callable[[str, str], str]  # From a kind and a name.


def declared(statement: Statement) -> list[tuple[str, Variable]]:
    """The names that it declares, each after its kind."""
    if isinstance(statement, tree.Declaration):
        return [(RELATION, name) for name in statement.names]
    if isinstance(statement, tree.Instantiation):
        return [(INSTANCE, statement.name)]
    if isinstance(statement, tree.AdtDeclaration):
        return [(TYPE, statement.name), *((TYPE, one.name) for one in statement.branches)]
    return [(TYPE, statement.name)] if isinstance(statement, tree.AnyTypeDeclaration) else []


def relations_named(statement: Statement) -> set[str]:
    """Those that it declares, reads, concludes or directs. Comparisons come with them."""
    found = set()

    def note(kind: str, name: str) -> str:
        found.update([name] if kind == RELATION else [])
        return name

    renamed(statement, note)
    return found


def renamed(s: Statement, new: Renaming) -> Statement:
    def name(old: Variable, kind: str = TYPE) -> Variable:
        return Variable(new(kind, old.name), old.place)

    def typed(fields: Iterable[tuple[str, Variable]]) -> tuple[tuple[str, Variable], ...]:
        return tuple((field, name(type_)) for field, type_ in fields)

    def record(old: tree.RecordDeclaration) -> tree.RecordDeclaration:
        return tree.RecordDeclaration(name(old.name), typed(old.fields))

    match s:
        case tree.Clause():
            heads = tuple(_atom(head, new) for head in s.heads)
            return tree.Clause(heads, s.body and _condition(s.body, new), s.sentence)
        case tree.Subsumption():
            lesser, greater = (_atom(head, new) for head in s.heads)
            return tree.Subsumption(lesser, greater, _condition(s.body, new), s.sentence)
        case tree.Declaration():
            names = tuple(name(one, RELATION) for one in s.names)
            original = s.delta_of and name(s.delta_of, RELATION)
            return replace(s, names=names, columns=typed(s.columns), delta_of=original)
        case tree.TypeDeclaration():
            return replace(s, name=name(s.name), members=tuple(map(name, s.members)))
        case tree.RecordDeclaration():
            return record(s)
        case tree.AdtDeclaration():
            return tree.AdtDeclaration(name(s.name), tuple(map(record, s.branches)))
        case tree.LatticeDeclaration():
            operators = tuple((key, _value(term, new)) for key, term in s.operators)
            return tree.LatticeDeclaration(name(s.name), operators)
        case tree.Directive():
            return replace(s, relation=new(RELATION, s.relation))
        case tree.SizeLimit() | tree.Override():
            return replace(s, relation=name(s.relation, RELATION))
        case tree.Instantiation():
            type_ = replace(s.type, arguments=tuple(map(name, s.type.arguments)))
            return tree.Instantiation(name(s.name, INSTANCE), type_)
        case tree.Import():
            return replace(s, name=new(RELATION, s.name))
    return s


def _atom(atom: Call, new: Renaming) -> Call:
    arguments = tuple([_value(argument, new) for argument in atom.arguments])
    return Call(new(RELATION, atom.name), arguments, atom.place)


def _condition(term: Term, new: Renaming) -> Term:
    if not isinstance(term, Call):
        return term
    if term.name in (tree.AND, tree.OR, tree.NOT):
        return Call(term.name, tuple([_condition(one, new) for one in term.arguments]), term.place)
    return _atom(term, new)  # No relation has the name of a comparison.


def _value(term: Term, new: Renaming) -> Term:
    if isinstance(term, AggregateTerm):
        target, body = term.target and _value(term.target, new), _condition(term.body, new)
        parameters = tuple(_value(one, new) for one in term.parameters)
        return AggregateTerm(term.name, target, body, term.place, parameters)
    if not isinstance(term, Call):
        return term
    name, arguments = term.name, [_value(argument, new) for argument in term.arguments]
    if name[0] == tree.BRANCH:
        name = tree.BRANCH + new(TYPE, name[1:])
    elif name == "as" and len(arguments) == 2 and isinstance(type_ := arguments[1], Variable):
        arguments[1] = Variable(new(TYPE, type_.name), type_.place)
    return Call(name, tuple(arguments), term.place)
