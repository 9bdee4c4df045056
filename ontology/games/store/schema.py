"""The store's tables. A change to them needs a new VERSION and a migration."""

APPLICATION_ID = int.from_bytes(b"KSMI")
VERSION = 1

TABLES = """
-- A file's bytes, compressed by zlib. It is `complete` unless one of its games was broken.
CREATE TABLE records (
    id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, name TEXT NOT NULL,
    complete INTEGER NOT NULL, data BLOB NOT NULL
);
-- Where a game was found: once, and once more for each duplicate. `number` counts from 1 within
-- the file. In a collection, `text` is that game alone, as compressed UTF-8.
CREATE TABLE copies (
    id INTEGER PRIMARY KEY, record INTEGER NOT NULL, number INTEGER NOT NULL,
    game INTEGER NOT NULL, text BLOB, UNIQUE (record, number)
);
CREATE INDEX copies_by_game ON copies (game);

-- Each game once, as its first copy has it. What a record does not say is NULL.
CREATE TABLE games (
    id INTEGER PRIMARY KEY, fingerprint BLOB NOT NULL UNIQUE, file TEXT NOT NULL,
    size INTEGER NOT NULL, rows INTEGER NOT NULL, moves INTEGER NOT NULL,
    komi REAL NOT NULL, handicap INTEGER NOT NULL,
    black TEXT, white TEXT,
    black_rank TEXT, white_rank TEXT,          -- 9p, 5d, 15k
    black_level INTEGER, white_level INTEGER,  -- 1k is 0, 1d is 1, 1p is 10
    black_standing TEXT, white_standing TEXT,  -- professional, amateur, or a bare dan
    date TEXT, year INTEGER,                   -- 1846-09-11, 1846-09 or 1846
    event TEXT, round TEXT, place TEXT, rules TEXT,
    result TEXT,                               -- B+R, W+2.5, B+T, W+F, B+, Draw, Void
    winner TEXT,                               -- B or W
    ending TEXT,                               -- resignation, points, time, forfeit, draw, void
    margin REAL
);
CREATE INDEX games_by_black ON games (black);
CREATE INDEX games_by_white ON games (white);
CREATE INDEX games_by_date ON games (date);

-- The main line, as `codes.py` describes it.
CREATE TABLE boards (game INTEGER PRIMARY KEY, events BLOB NOT NULL);

-- The text of a folder of rules, as compressed JSON: {file name: text}.
CREATE TABLE rulesets (id INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, files BLOB NOT NULL);
-- `line` is a hash of the game, the komi and the stones that were searched; `engine` is JSON.
-- `game` and `copy` are 0 for a search that the studio keeps for one of its users.
CREATE TABLE analyses (
    id INTEGER PRIMARY KEY, game INTEGER NOT NULL, copy INTEGER NOT NULL, line BLOB NOT NULL,
    engine TEXT NOT NULL, komi REAL NOT NULL, moves INTEGER NOT NULL, ruleset INTEGER NOT NULL,
    favours TEXT NOT NULL, review BLOB NOT NULL, readings BLOB NOT NULL, UNIQUE (line, engine)
);
CREATE INDEX analyses_by_game ON analyses (game);
-- The engine's facts (`given`), and the rules' conclusions with a hash of the rules behind each.
CREATE TABLE relations (
    analysis INTEGER NOT NULL, given INTEGER NOT NULL, name TEXT NOT NULL,
    fingerprint TEXT, rows BLOB NOT NULL, PRIMARY KEY (analysis, given, name)
);

-- The opening book's forbidden moves, each as a hash of the position that it leads to.
CREATE TABLE forbidden (series TEXT NOT NULL, position BLOB NOT NULL, UNIQUE (series, position));

-- What was worked out from the games, and can be again. `revision` is the greatest game id then.
CREATE TABLE cache (key TEXT PRIMARY KEY, revision INTEGER NOT NULL, value BLOB NOT NULL);
"""
