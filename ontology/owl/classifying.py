"""Classifying an ontology for the rules on its individuals, where that can add anything."""

import itertools

from kosumi.base.containers import reachable
from kosumi.base.limits import Limits
from kosumi.ontology.owl.axioms import CARDINALITIES
from kosumi.ontology.owl.entities import Entities
from kosumi.ontology.owl.rules.specialise import Steps
from kosumi.ontology.owl.terms import TYPE, is_blank


def inferred_steps(
    entities: Entities, limits: Limits, is_open: bool, anyway: bool = False
) -> Steps:
    """What classification adds to rules on individuals. That is nothing, unless an individual can
    be put in a restriction without meeting its conditions. With `is_open`, any class may be given
    members. The steps are sought `anyway` where the hierarchy itself is wanted."""
    graph = entities.graph
    ways_in = (TYPE, "rdfs:subClassOf", "rdfs:domain", "rdfs:range", "swrl:classPredicate")
    starts = [o for _, o in graph.pairs(*ways_in)] + [*entities.classes] * is_open
    starts += [s for s, _ in graph.pairs("owl:equivalentClass") if is_blank(s)]

    def implied(term: str) -> list[str]:
        return [
            *itertools.chain(
                *graph.about(term).values(), graph.subjects(term, "owl:equivalentClass")
            )
        ]

    promising = ("owl:someValuesFrom", "owl:allValuesFrom", *CARDINALITIES)
    if not anyway and not any(graph.one(term, *promising) for term in reachable(starts, implied)):
        return {}
    from kosumi.ontology.owl.hierarchy import classify  # It loads the compiled kernel.

    return classify(entities, limits).inferred_steps()
