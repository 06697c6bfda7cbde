"""Dates as days since 1970."""

import re
from itertools import product
from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_IN_DIGITS = r"\d{4}[-/]\d\d[-/]\d\d|\d\d?[./]\d\d?[./]\d\d(?:\d\d)?"
_IN_WORDS = rf"\d\d?[ -]{_MONTH}[ -]\d\d(?:\d\d)?|{_MONTH} \d\d?, \d{{4}}"
DATE = re.compile(rf"(?:{_IN_DIGITS}|{_IN_WORDS})(?:[ T]\d\d?:[\d:.+Z-]+)?")
_DAYS = ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%Y", "%d.%m.%y"]
_DAYS += ["%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]
_FORMATS = [day + time for day, time in product(_DAYS, ["", " %H:%M", " %H:%M:%S"])]
_SECONDS_IN_A_DAY = 86_400


def as_days(dates: Any, form: str = "ISO8601") -> Array:
    """From a pandas series. Text that does not have the form gives NaN."""
    import pandas as pd

    stamps = pd.to_datetime(dates, utc=True, format=form, errors="coerce")
    return np.asarray((stamps - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float) / _SECONDS_IN_A_DAY)


def written_days(text: Any, place: str) -> Array:
    """From a series of text that matches `DATE`, in the one form that fits all of it."""
    import pandas as pd

    codes, distinct = pd.factorize(text)
    forms = ["ISO8601"] if distinct[0][:4].isdecimal() else _FORMATS
    readings = [as_days(pd.Series(distinct, dtype=object), form) for form in forms]
    best = min(readings, key=lambda days: np.isnan(days).sum())
    if np.isnan(best).any():
        cell = distinct[np.isnan(best).argmax()]
        raise InputError(f"{place} holds a date that does not exist, or is written unlike the others: {cell!r:.60}.")
    if any(not np.isnan(days).any() and (days != best).any() for days in readings):
        advice = "Write dates as year-month-day, or leave the column out"
        raise InputError(f"{place}: the day or the month could come first in {distinct[0]!r}. {advice}.")
    return np.where(codes < 0, np.nan, best[codes])
