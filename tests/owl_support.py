"""Small ontologies for tests."""

from kosumi.ontology.owl.checks import infer
from kosumi.ontology.owl.reading import read_ontology

PREFIXES = """\
@prefix : <http://example.org/t#> . @prefix owl: <http://www.w3.org/2002/07/owl#> . \
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> . \
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> . @prefix swrl: <http://www.w3.org/2003/11/swrl#> . \
@prefix swrlb: <http://www.w3.org/2003/11/swrlb#> . """  # noqa: E501


def turtle(folder, text, name="t.ttl"):
    """The prefixes take no line of their own, so the text's lines keep their numbers."""
    (folder / name).write_text(PREFIXES + text, "utf-8")
    return folder / name


def closed(*files):
    return infer(read_ontology(files))


def restriction(property_, how, filler):
    return f"[ a owl:Restriction ; owl:onProperty {property_} ; owl:{how} {filler} ]"


def between(datatype, facet, limit):
    return f"[ owl:onDatatype xsd:{datatype} ; owl:withRestrictions ( [ xsd:{facet} {limit} ] ) ]"


def swrl(body, head):
    """Atoms are written `:C :x`, `:p :x :y` or `swrlb:add :x :y 1`. Variables are :x to :z."""

    def atom(text):
        name, *arguments = text.split()
        if name.startswith("swrlb:"):
            return f"[ swrl:builtin {name} ; swrl:arguments ( {' '.join(arguments)} ) ]"
        given = " ; ".join(f"swrl:argument{i} {a}" for i, a in enumerate(arguments, 1))
        if name.startswith("swrl:"):
            return f"[ a {name} ; {given} ]"
        return (
            f"[ swrl:{'class' if len(arguments) == 1 else 'property'}Predicate {name} ; {given} ]"
        )

    lists = [" ".join(map(atom, side.split(","))) for side in (body, head)]
    variables = ":x a swrl:Variable . :y a swrl:Variable . :z a swrl:Variable ."
    return f"[ a swrl:Imp ; swrl:body ( {lists[0]} ) ; swrl:head ( {lists[1]} ) ] . {variables}\n"
