import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from kosumi.base.errors import KosumiError
from kosumi.base.files import one_run, read_text
from kosumi.base.writing import replacing, write_file


def test_an_input_is_spared_by_any_of_its_names(tmp_path):
    (source := tmp_path / "a.dl").write_text("old")
    (link := tmp_path / "link").symlink_to(source)
    with one_run():
        read_text(source)
        for name in (source, link, tmp_path / ".." / tmp_path.name / "a.dl"):
            with pytest.raises(KosumiError, match="one of the inputs"):
                write_file(name, "new")
        assert source.read_text() == "old"
        write_file(source, "new", in_place=True)
    assert source.read_text() == "new"
    with one_run():
        write_file(source, "another run's")
    assert source.read_text() == "another run's"


def test_two_outputs_cannot_share_a_file(tmp_path):
    with one_run(), pytest.raises(KosumiError, match="two outputs"), replacing(tmp_path / "o"):
        write_file(tmp_path / "o", "second")
    assert not list(tmp_path.iterdir())


def test_a_database_is_spared(tmp_path):
    with closing(sqlite3.connect(tmp_path / "games.db")) as database:
        database.execute("CREATE TABLE t (x)")
    with pytest.raises(KosumiError, match="is a database"):
        write_file(tmp_path / "games.db", "text")


def test_mode_and_link_are_kept(tmp_path):
    (real := tmp_path / "real").write_text("old")
    real.chmod(0o640)
    (link := tmp_path / "link").symlink_to(real)
    write_file(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o640,
    )


def test_what_a_killed_process_left_is_cleared_by_the_next(tmp_path):
    script = (
        "import os, pathlib; from kosumi.base.writing import replacing\n"
        "with replacing(pathlib.Path('a')): os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False)
    assert len(list(tmp_path.glob(".*.partial"))) == 1
    write_file(tmp_path / "b", "")
    assert [path.name for path in tmp_path.iterdir()] == ["b"]
