"""Instants and durations in ISO 8601, and as the microseconds that tables hold."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache

EPOCH, MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
UNITS = {
    unit: timedelta(**{unit: 1}) // MICROSECOND
    for unit in ("weeks", "days", "hours", "minutes", "seconds")
}
# The years 1 to 9999, and any difference between two of their instants.
EARLIEST, LATEST = (
    (end.replace(tzinfo=UTC) - EPOCH) // MICROSECOND for end in (datetime.min, datetime.max)
)
LONGEST = LATEST - EARLIEST

_TIME = (
    r"(\d{4}(?:-\d\d-\d\d|\d{4}|-?W\d\d-?\d))(?:[T ](\d[\d:.,]*))?"
    r" ?(Z|[-+]\d\d(?::?[0-5]\d)?)?(?:\[(.+)\])?"
)
_DURATION = r"([-+])?P(?=.)(?:#W)?(?:#D)?(?:T(?=.)(?:#H)?(?:#M)?(?:#S)?)?".replace(
    "#", r"(\d{1,20}(?:[.,]\d{1,20})?)"
)


@lru_cache
def zone_named(name: str) -> tzinfo:
    """An IANA name such as `Europe/Paris`, or an offset such as `+05:30`."""
    try:
        if name.upper() in ("UTC", "Z"):
            return UTC
        if name.startswith(("+", "-")):
            return time.fromisoformat(f"00:00{name}").tzinfo or UTC
        from zoneinfo import ZoneInfo

        return ZoneInfo(name)
    except (LookupError, OSError, ValueError):
        raise ValueError(f"{name!r:.80} is not a time zone, such as 'Europe/Paris'") from None


def instant(value: date, zone: tzinfo = UTC) -> datetime:
    """In UTC. A date is its midnight, and a value with no zone of its own is in `zone`."""
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    try:
        moment = datetime.combine(moment.date(), moment.time(), moment.tzinfo or zone)
        return moment.astimezone(UTC)
    except OverflowError:
        raise ValueError(f"{value} is outside the years 1 to 9999") from None


def read_time(text: str, zone: tzinfo = UTC) -> datetime:
    try:
        if not (found := re.fullmatch(_TIME, text.strip(), re.ASCII | re.IGNORECASE)):
            raise ValueError
        day, clock, offset, name = found.groups("")
        if not re.fullmatch(r"(\d\d(:?\d\d(:?\d\d([.,]\d+)?)?)?)?", clock):
            raise ValueError  # Python would take the half minute of 08:10.5 for half a second.
        ends_day = bool(re.fullmatch("24[0:.,]*", clock))
        clock = "00" if ends_day or not clock else clock
        moment = datetime.fromisoformat(f"{day}T{clock}{offset}".upper()) + timedelta(ends_day)
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r:.80} is not a time such as 2026-03-01T08:10:00Z") from None
    return instant(moment, zone_named(name) if name else zone)


def write_time(value: datetime) -> str:
    text = value.replace(tzinfo=None).isoformat()
    return f"{text.rstrip('0') if value.microsecond else text}Z"


def read_duration(text: str) -> timedelta:
    from fractions import Fraction

    found = re.fullmatch(_DURATION, text.strip(), re.ASCII | re.IGNORECASE)
    if not found:
        why = ": months and years have no fixed length" * bool(re.match(r"-?P\d+[YM]", text))
        raise ValueError(f"{text!r:.80} is not a duration such as P2DT1H30M{why}")
    sign, *counts = found.groups("0")
    each = zip(counts, UNITS.values(), strict=True)
    length = round(sum(Fraction(count.replace(",", ".")) * unit for count, unit in each))
    return duration(-length if sign == "-" else length)


def duration(microseconds: int) -> timedelta:
    if abs(microseconds) > LONGEST:
        raise ValueError("a duration is longer than the limit of 9,999 years")
    return microseconds * MICROSECOND


def write_duration(value: timedelta) -> str:
    length = abs(value)
    seconds = f"{length.seconds % 60}.{length.microseconds:06}".rstrip("0").rstrip(".")
    parts = (f"{length.seconds // 3600}H", f"{length.seconds // 60 % 60}M", f"{seconds}S")
    clock = "".join(part for part in parts if part[:-1] != "0")
    text = f"{length.days}D" * bool(length.days) + (clock and f"T{clock}")
    return f"{'-' * (value != length)}P{text or 'T0S'}"
