"""OWL in and out, the game-record ontology and the game store."""
