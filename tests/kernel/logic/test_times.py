"""The parts of times and their truncation, against DuckDB, also where the clocks change."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from kosumi.kernel import load
from kosumi.kernel.logic.check import times

PARTS = {
    **{part: part for part in ("year", "quarter", "month", "week", "day", "hour", "minute")},
    **{"second": "second", "weekday": "isodow", "day_of_year": "doy"},
}
UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
CHANGES = [(2026, 3, 29), (2026, 10, 25), (2026, 4, 4), (2021, 1, 1), (1969, 12, 31), (1911, 3, 10)]


def random_times(seed):
    choose = random.Random(seed)
    days = [datetime(*day, tzinfo=UTC) for day in CHANGES]
    return sorted(day + timedelta(choose.uniform(-0.5, 1)) for day in days * 40)


@pytest.mark.parametrize("zone", ["UTC", "Europe/Paris", "Australia/Lord_Howe"])
def test_parts_agree_with_duckdb(zone):
    duckdb, moments = pytest.importorskip("duckdb"), random_times(0)
    given = "t" if zone == "UTC" else f't, "{zone}"'
    columns = ", ".join(f"{part}: number" for part in PARTS)
    parts = ", ".join(f"{part}({given})" for part in PARTS)
    rules = f".decl at(t: time)\n.decl parts(t: time, {columns})\nparts(t, {parts}) :- at(t)."
    ours = load(text=rules).run({"at": [(t,) for t in moments]})["parts"]
    local = [t.astimezone(ZoneInfo(zone)).replace(tzinfo=None).isoformat() for t in moments]
    theirs = ", ".join(f"date_part('{part}', t)" for part in PARTS.values())
    query = f"select {theirs} from (select unnest({local})::timestamp t)"
    assert [row[1:] for row in ours] == duckdb.sql(query).fetchall()


@pytest.mark.parametrize("zone", ["UTC", "Europe/Paris", "+05:45"])
def test_a_truncation_is_the_same_whether_its_unit_is_written_or_read(zone):
    rules = (
        """
    .decl at(t: time)
    .decl unit(name: symbol)
    .decl written, read(t: time, unit: symbol, start: time)
    """
        + f'read(t, u, truncate(t, u, "{zone}")) :- at(t), unit(u).'
    )
    for unit in UNITS:
        rules += f'unit("{unit}"). written(t, "{unit}", truncate(t, "{unit}", "{zone}")) :- at(t).'
    result = load(text=rules).run({"at": [(t,) for t in random_times(1)]})
    assert result["written"] == result["read"]
    assert all(start <= t < start + timedelta(367) for t, _, start in result["read"])


def test_times_and_durations_read_back_from_their_text():
    moments = [*random_times(2), datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)]
    for moment in moments:
        assert times.read_time(times.write_time(moment)) == moment
        assert (
            times.read_duration(times.write_duration(moment - moments[99])) == moment - moments[99]
        )


@pytest.mark.parametrize(
    "text",
    ["2026", "2026-03-01x08:10", "2026-03-01T08:10.5", "2026-03-01T24:01", "0001-01-01+05:00"],
)
def test_what_is_not_one_instant_is_refused(text):
    with pytest.raises(ValueError, match=r"is not a time|outside the years"):
        times.read_time(text)
