"""The syntax that each suffix names."""

from pyoxigraph import RdfFormat

FUNCTIONAL, MANCHESTER, OBO, OWL_XML = "ofn", "omn", "obo", "owx"  # As py-horned-owl names them.
SYNTAXES: dict[str, str | RdfFormat] = {
    ".ttl": RdfFormat.TURTLE,
    ".nt": RdfFormat.N_TRIPLES,
    ".owl": RdfFormat.RDF_XML,
    ".rdf": RdfFormat.RDF_XML,
    ".jsonld": RdfFormat.JSON_LD,
    **{f".{name}": name for name in (OWL_XML, FUNCTIONAL, MANCHESTER, OBO)},
}
