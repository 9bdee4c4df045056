"""Subscribing to a session, sliding a window over its facts, and saving it."""

import gc
import json
import math
import random
import weakref
from datetime import UTC, datetime, timedelta

import pytest

from kosumi.kernel import KosumiError
from kosumi.kernel.inspect.runs import evaluation_of, symbols_of
from kosumi.kernel.logic.incremental import maintenance

RULES = """.decl event(id: symbol, at: number, size: number)
.decl big(id: symbol) .decl total(n: number)
big(id) :- event(id, _, n), 12 / n < 4.
total(sum n : event(_, _, n)).
"""


def test_subscribers_hear_each_change_of_their_relation_in_order(program):
    session, heard = program(RULES).session(), []
    session.subscribe(
        "big", lambda added, _: ("a",) in added and session.add({"event": [("b", 2, 5)]})
    )
    stop = session.subscribe("big", lambda *rows: heard.append(rows))
    session.add({"event": [("small", 0, 1)]})
    session.add({"event": [("a", 1, 5)]})
    session.retract({"event": [("a", 1, 5)]})
    stop()
    session.retract({"event": [("b", 2, 5)]})
    assert heard == [([("a",)], []), ([("b",)], []), ([], [("a",)])]


def test_a_subscriber_that_raises_stops_neither_the_change_nor_the_others(program):
    session, heard = program(RULES).session(), []
    session.subscribe("total", lambda *_: 1 / 0)
    session.subscribe("total", lambda added, _: heard.extend(added))
    with pytest.raises(ZeroDivisionError):
        session.add({"event": [("a", 1, 5)]})
    assert session["total"] == heard == [(5,)]


def test_what_cannot_be_watched_or_windowed_is_refused(program):
    session = program(RULES + ".decl m(id: symbol) magic m(id) :- big(id).").session()
    with pytest.raises(KeyError, match="did you mean 'big'"):
        session.subscribe("bigg", print)
    with pytest.raises(KosumiError, match="derived on demand"):
        session.subscribe("m", print)
    for column, span, cause in [
        ("id", 1, "no column 'id' of times"),
        ("at", 0, "more than zero"),
        ("at", timedelta(1), "is not a number"),
    ]:
        with pytest.raises(KosumiError, match=cause):
            session.window("event", column, span)


def test_a_window_holds_just_the_recent_rows_and_their_symbols(program, monkeypatch):
    monkeypatch.setattr(maintenance, "_WASTE_TO_IGNORE", 100)
    choose, events, latest = random.Random(0), [("old", -50, 1), ("recent", -5, 1)], -5
    session = program(RULES).session({"event": events})
    assert session.window("event", "at", 10).removed["event"] == [("old", -50, 1)]
    for i in range(400):
        event = (f"e{i}", i - choose.choice([0, 0, 3, 15]), choose.randrange(7))
        try:
            session.add({"event": [event]})
            events, latest = [*events, event], max(latest, event[1])
        except KosumiError:  # It divides by zero, so it moves nothing.
            assert event[2] == 0
        assert session["event"] == sorted(e for e in events if e[1] > latest - 10)
    assert len(symbols_of(session)) < 100
    assert session.update(now=1000).added == {"total": [(0,)]}


def test_old_tables_are_freed_without_the_collector(program, monkeypatch):
    monkeypatch.setattr(maintenance, "_WASTE_TO_IGNORE", 10)
    session = program(RULES).session()
    session.window("event", "at", 2)
    first = weakref.ref(evaluation_of(session).database)
    gc.disable()
    try:
        for i in range(20):
            session.add({"event": [(f"e{i}", i, 1)]})
        assert first() is None
    finally:
        gc.enable()


ALL_TYPES = """.type Tree = [label: symbol, rest: Tree]
.decl seen(at: time, what: symbol?, x: float, y: float?, n: unsigned, t: Tree, took: duration)
.decl trust(who: symbol, d: degree)
trust("written", 1). trust("retracted", 1).
"""


def test_a_saved_session_opens_as_it_was_and_goes_on(program, tmp_path):
    noon, loaded = datetime(2026, 3, 4, 12, tzinfo=UTC), program(ALL_TYPES)
    rows = [
        (noon, None, math.inf, None, 2**64 - 1, None, timedelta(0)),
        (noon, "nil\n", 0.1 + 0.2, 1.5, 0, ('a "b", ]\\', ("", None)), timedelta(seconds=-1.5)),
    ]
    session = loaded.session({"seen": rows, "trust": [("é", 0.25), ("é", 0.5)]})
    session.retract({"trust": [("retracted", 1)]})
    session.window("seen", "at", timedelta(hours=1))
    session.save(path := tmp_path / "saved.json")
    opened = loaded.open_session(path)
    assert dict(opened) == dict(session)
    assert opened.retract({"trust": [("é", 0.5)]}).added == {"trust": [("é", 0.25)]}
    assert not opened.add({"seen": [(noon - timedelta(hours=2), *rows[0][1:])]})
    assert len(opened.update(now="2026-03-04T13:00:00Z").removed["seen"]) == 2
    opened.save(path)
    edited = program(ALL_TYPES.replace('"written"', '"rewritten"')).open_session(path)
    assert edited["trust"] == [("rewritten", 1), ("é", 0.25)]
    with pytest.raises(KosumiError, match="one of the inputs"):
        opened.save(tmp_path / "rules.dl")


SAVED = {
    "format": "kosumi-session",
    "version": 1,
    "relations": {
        "event": {
            "columns": ["id: symbol", "at: number", "size: number"],
            "rows": [["a", 7, 5]],
            "retracted": [],
        }
    },
    "windows": [{"relation": "event", "column": "at", "span": 10, "end": 7}],
}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("", "", None),
        ("}]}", "", "not all of one"),
        ("kosumi-session", "other", "not a saved session"),
        ('"version": 1', '"version": 2', "version 2"),
        (
            "size: number",
            "size: float",
            r"the rules declare event\(id: symbol, at: number, size: number",
        ),
        ('{"event"', '{"gone"', "facts of 'gone'"),
        ("7, 5", '"x", 5', "'x' is not a number"),
        ("7, 5", "7", "damaged"),
        ('"span": 10', '"span": "x"', "damaged"),
    ],
)
def test_version_1_opens_and_a_wrong_file_is_named(program, tmp_path, old, new, cause):
    (path := tmp_path / "saved.json").write_text(json.dumps(SAVED).replace(old, new))
    if cause is None:
        assert program(RULES).open_session(path)["big"] == [("a",)]
    else:
        with pytest.raises(KosumiError, match=f"saved.json.*{cause}"):
            program(RULES).open_session(path)
