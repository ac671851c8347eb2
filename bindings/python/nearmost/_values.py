"""Single values that the extension module asks for help with."""

from __future__ import annotations

from collections.abc import Set
from datetime import date, datetime, time, timedelta, timezone
from typing import Any

import numpy as np

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
MICROSECOND = timedelta(microseconds=1)


def simplified(value: Any) -> tuple[object, bool]:
    """The value as one of Python's own types, and whether that is a time in microseconds."""
    if isinstance(value, date | np.datetime64) and value != value:
        return None, False
    if isinstance(value, np.datetime64):
        return int(value.astype("datetime64[us]").astype(np.int64)), True
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        if moment.utcoffset() is None:
            moment = moment.replace(tzinfo=timezone.utc)
        return (moment - EPOCH) // MICROSECOND, True
    if isinstance(value, np.ndarray) and value.dtype.kind == "M" and value.ndim == 1:
        return list(value), False
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist(), False
    if isinstance(value, bytearray | memoryview):
        return bytes(value), False
    return (list(value) if isinstance(value, Set | range) else value), False


def time_at(microseconds: int) -> datetime | np.datetime64:
    try:
        return EPOCH + microseconds * MICROSECOND
    except OverflowError:
        return np.datetime64(microseconds, "us")
