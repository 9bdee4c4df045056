"""Playing Go: the state of a game, players, GTP and matches."""
