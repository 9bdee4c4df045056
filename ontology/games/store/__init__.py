"""The game store: records, games and analyses in one SQLite file."""
