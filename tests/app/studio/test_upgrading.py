"""What a new release makes of an earlier one's store and rules, and the other way round."""

import sqlite3
from contextlib import closing

import pytest

from kosumi.app.studio import database, installing
from kosumi.kernel import KosumiError


def test_a_store_is_migrated_and_a_later_one_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "studio.db"
    with closing(database.Database(path)) as first:
        first.commit(lambda: first.insert("users", name="Ann", folded="ann", role="player"))
    with monkeypatch.context() as later:
        step = "ALTER TABLE studio_users ADD rank TEXT DEFAULT '30k'"
        later.setattr(database, "_MIGRATIONS", [*database._MIGRATIONS, lambda db: db.run(step)])
        for _ in range(2):
            with closing(database.Database(path)) as store:
                assert store.value("SELECT name || rank FROM studio_users") == "Ann30k"
    with pytest.raises(KosumiError, match="a later release"):
        database.Database(path)
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("SELECT rank FROM studio_users").fetchall() == [("30k",)]


def test_only_unedited_rulesets_follow_a_release(tmp_path, monkeypatch):
    def install(files):
        shipped = dict.fromkeys(("plain", "edited", "own"), files)
        monkeypatch.setattr(installing, "_shipped", lambda: shipped)
        return installing.install(tmp_path)

    def contents(name):
        return {file.name: file.read_bytes() for file in (tmp_path / name).glob("*.dl")}

    old, new = {"a.dl": b"1", "b.dl": b"1"}, {"a.dl": b"2", "c.dl": b"2"}
    (tmp_path / "own").mkdir()
    assert install(old) == []
    (tmp_path / "plain" / "added.dl").write_bytes(b"mine")
    (tmp_path / "edited" / "b.dl").write_bytes(b"mine")
    assert install(old) == []
    assert install(new) == ["edited"]
    assert contents("plain") == new | {"added.dl": b"mine"}
    assert contents("edited") == old | {"b.dl": b"mine"}
    assert contents("own") == {}
