"""Reading the times of events: numbers in any unit, or dates in their usual forms."""

import functools
import math
import re
from collections.abc import Sequence
from datetime import datetime, timezone

import numpy as np

from ocrzoo.errors import DataError

LEAST_TIMESTAMP = 1e7  # below a date like 20240331, and above any count
_DATES = (
    *(mark.join(("%Y", "%m", "%d")) for mark in "-/."),
    *(mark.join(("%d", "%m", year)) for mark in "-/." for year in ("%Y", "%y")),
    *(mark.join(("%m", "%d", year)) for mark in "-/" for year in ("%Y", "%y")),
    *(form.replace("%b", month) for month in ("%b", "%B") for form in ("%d %b %Y", "%b %d, %Y")),
    "%d-%b-%Y",
    "%d-%b-%y",
)
_GAP = 100
_CLOCK = re.compile(
    r"(?:T|,? +)([01]?\d|2[0-4]):([0-5]\d)(?::([0-6]\d(?:\.\d*)?))? *([AP]M)?"
    r" *(?:Z|UTC|([-+]\d\d):?(\d\d)?)?$",
    re.IGNORECASE,
)


def is_date(text: str) -> bool:
    if not re.search(r"\d[-/., ].*\d", text):  # most ids fail this, and far more quickly
        return False
    return any(not math.isnan(_midnight(_split(text)[0], form)) for form in _DATES)


def read_dates(name: str, spellings: Sequence[str]) -> list[float]:
    """Seconds since 1970, or NaN. Raises DataError if the day or the month could come first."""
    dates, clocks = zip(*map(_split, spellings), strict=True)
    distinct = {date: at for at, date in enumerate(dict.fromkeys(dates))}
    likely = [form for form in _DATES if any(_midnight(d, form) > -math.inf for d in dates[:100])]
    days = np.array([[_midnight(date, form) for date in distinct] for form in likely or _DATES[:1]])
    counts = np.isfinite(days).sum(axis=1)
    best, *others = days[counts == counts.max()]
    if any(not np.array_equal(other, best, equal_nan=True) for other in others):
        raise DataError(
            f"{name}: in dates such as {max(dates)}, the day or the month could come first: "
            "save them as YYYY-MM-DD"
        )
    return list(best[[distinct[date] for date in dates]] + clocks)


def in_another_unit(times: np.ndarray) -> np.ndarray:
    """Which timestamps stand apart from most by a factor near 1,000, or a power of it.

    Times that count from some event of their own spread over all sizes, and leave no such gap.
    """
    finite = times[np.isfinite(times)]
    usual = np.partition(finite, len(finite) // 2)[len(finite) // 2] if len(finite) else 0.0
    if usual < LEAST_TIMESTAMP:
        return np.zeros(len(times), bool)
    apart = (times > _GAP * usual) | ((times > LEAST_TIMESTAMP) & (times < usual / _GAP))
    between = (times > 4 * usual) | ((times > usual / _GAP) & (times < usual / 4))
    return np.asarray(apart & ~(between & ~apart).any())


def _split(text: str) -> tuple[str, float]:
    """The date, and the seconds from its midnight in UTC."""
    text = text.strip()
    clock = _CLOCK.search(text)
    if not clock:
        return text, 0.0
    hour, minute, second, half, zone, zone_minutes = clock.groups("")
    hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
    offset = 60 * int(zone or 0) + int(zone[:1] + (zone_minutes or "0"))
    return text[: clock.start()], 60 * (60 * hours + int(minute) - offset) + float(second or 0)


@functools.lru_cache(4096)
def _midnight(date: str, form: str) -> float:
    try:
        return datetime.strptime(date, form).replace(tzinfo=timezone.utc).timestamp()
    except ValueError:
        return math.nan
