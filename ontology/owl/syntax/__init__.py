"""Turtle, RDF/XML and OWL/XML to triples with their lines."""
