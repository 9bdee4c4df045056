"""Refusing the types and terms that parse and cannot run."""

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.kernel.logic.check.loading import Loading
from kosumi.kernel.logic.syntax import tree


def refuse(loading: Loading) -> None:
    for statement in loading.statements:
        if isinstance(statement, tree.RecordDeclaration | tree.AdtDeclaration):
            cause = "records and algebraic data types are not supported"
            raise error(Code.UNSUPPORTED, statement.name.place, cause)
        for term in (terms := tree.terms_of(statement)):
            terms += tree.parts(term)
            if isinstance(term, tree.AggregateTerm) and term.name not in tree.AGGREGATES:
                raise error(Code.UNSUPPORTED, term.place, f"'{term.name}' is not supported")
