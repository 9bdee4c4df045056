"""An `eqrel` as ordinary rules.

Its facts and rules go to a second relation of *links*, and the closure grows by one link at a
time. Joining the closure with itself would take time cubic in the size of a class.
"""

from dataclasses import replace

from kosumi.kernel.logic.check.rules import Atom, Relation, Rule
from kosumi.kernel.logic.syntax.tree import Variable


def links_of(relation: Relation) -> Relation:
    return replace(relation, qualifiers=frozenset())


def closure_rules(relation: Relation, links: Relation) -> list[Rule]:
    place, types = relation.place, dict.fromkeys("xyz", relation.types[0])
    x, y, z = (Variable(name, place) for name in "xyz")

    def rule(head: tuple[Variable, ...], link: tuple[Variable, ...], sentence: str) -> Rule:
        earlier = [Atom(relation, (x, y), place)] if z in head else []
        return Rule(relation, head, (*earlier, Atom(links, link, place)), place, sentence, types)

    return [
        rule((x, y), (x, y), ""),
        rule((y, x), (x, y), "An equivalence holds both ways."),
        rule((x, z), (y, z), "An equivalence is transitive."),
        rule((x, z), (z, y), "An equivalence is transitive, and holds both ways."),
    ]
