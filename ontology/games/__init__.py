"""Stored games as individuals of the game-record ontology: for rules, SPARQL and Turtle."""
