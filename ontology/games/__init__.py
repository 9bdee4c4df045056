"""Stored games as individuals of the game-record ontology: for rules, SPARQL and Turtle."""

from kosumi.ontology.games.turtle import write_turtle

__all__ = ["write_turtle"]
