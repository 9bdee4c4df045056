"""The functors that need a calendar. Each takes a zone last, or else works in UTC."""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Any

from kosumi.kernel.logic.check.times import (
    MICROSECOND,
    instant,
    read_duration,
    read_time,
    zone_named,
)

_PARTS: dict[str, Callable[[datetime], int]] = {
    "year": lambda t: t.year,
    "quarter": lambda t: (t.month + 2) // 3,
    "month": lambda t: t.month,
    "week": lambda t: t.isocalendar().week,
    "day": lambda t: t.day,
    "weekday": datetime.isoweekday,
    "day_of_year": lambda t: t.timetuple().tm_yday,
    "hour": lambda t: t.hour,
    "minute": lambda t: t.minute,
    "second": lambda t: t.second,
}
PARTS = tuple(_PARTS)
OFFSET, FROM_LOCAL = "the zone", "the local time"
_FIRST_DAYS: dict[str, Callable[[date], date]] = {
    "year": lambda day: day.replace(month=1, day=1),
    "quarter": lambda day: day.replace(month=day.month - (day.month - 1) % 3, day=1),
    "month": lambda day: day.replace(day=1),
    "week": lambda day: day - timedelta(day.weekday()),
    "day": lambda day: day,
}
_SECONDS = {"hour": 3600, "minute": 60, "second": 1}


def _part(of: Callable[[datetime], int]) -> Callable[..., int]:
    return lambda moment, zone="UTC": of(moment.astimezone(zone_named(zone)))


def _offset(moment: datetime, zone: str) -> int:
    near = min(max(moment, instant(date(1, 1, 2))), instant(date(9999, 12, 30)))
    return (near.astimezone(zone_named(zone)).utcoffset() or timedelta()) // MICROSECOND


def _truncate(moment: datetime, unit: str, zone: str = "UTC") -> datetime:
    local = moment.astimezone(zone_named(zone))
    if unit in _FIRST_DAYS:
        return instant(_FIRST_DAYS[unit](local.date()), zone_named(zone))
    if unit not in _SECONDS:
        raise ValueError(f"{unit!r:.80} is not one of {', '.join([*_FIRST_DAYS, *_SECONDS])}")
    return moment - timedelta(
        0, (60 * local.minute + local.second) % _SECONDS[unit], local.microsecond
    )


def _add_months(moment: datetime, months: int, zone: str = "UTC") -> datetime:
    local = moment.astimezone(zone_named(zone))
    year, month = divmod(12 * local.year + local.month - 1 + months, 12)
    length = 31 if month == 11 else (date(year, month + 2, 1) - timedelta(1)).day
    day = min(local.day, length)
    return instant(local.replace(year, month + 1, day))


def _add_days(moment: datetime, days: int, zone: str = "UTC") -> datetime:
    return instant(moment.astimezone(zone_named(zone)) + timedelta(days))


def _to_time(text: str, form: str = "", zone: str = "UTC") -> datetime:
    if form:
        return instant(datetime.strptime(text, form), zone_named(zone))
    return read_time(text, zone_named(zone))


def _date(year: int, month: int, day: int, zone: str = "UTC") -> datetime:
    return instant(date(year, month, day), zone_named(zone))


def _format_time(moment: datetime, form: str, zone: str = "UTC") -> str:
    return moment.astimezone(zone_named(zone)).strftime(form)


ON_TIMES: dict[str, Any] = {
    **{name: _part(of) for name, of in _PARTS.items()},
    OFFSET: _offset,
    FROM_LOCAL: lambda local, zone: instant(local.replace(tzinfo=None), zone_named(zone)),
    "truncate": _truncate,
    "add_months": _add_months,
    "add_days": _add_days,
    "date": _date,
    "to_time": _to_time,
    "to_duration": read_duration,
    "format_time": _format_time,
}
