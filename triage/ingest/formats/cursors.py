"""How far a query has been read, and where the next run starts."""

import json
import math
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

WESTERNMOST = timedelta(hours=12)  # that a clock can be behind UTC


def _has_come(cursor: Any, now: datetime) -> bool:
    """Raises ValueError for a value that cannot be a cursor."""
    if isinstance(cursor, str):
        cursor = datetime.fromisoformat(cursor)
    if isinstance(cursor, datetime) and cursor.tzinfo:
        return cursor <= now
    if isinstance(cursor, date):
        everywhere = now.astimezone(UTC).replace(tzinfo=None) - WESTERNMOST
        return cursor <= (everywhere if isinstance(cursor, datetime) else everywhere.date())
    if isinstance(cursor, int | float | Decimal):
        return math.isfinite(cursor)
    raise ValueError


def reached(cursors: Sequence[Any], now: datetime) -> list[Any]:
    """The last of these ascending cursors that no row to come can precede, if there is one.

    A row dated in the future is read, but must not carry the cursor past rows that are yet to
    come. A time without a zone may be in the future until it has passed in every zone.
    """
    return next(([one] for one in reversed(cursors) if one is not None and _has_come(one, now)), [])


def encoded(cursor: Any) -> str:
    kind = next((k.__name__ for k in (datetime, date, str) if isinstance(cursor, k)), "number")
    return json.dumps([kind, str(cursor)])


def before(stamp: str, lookback: float) -> Any:
    kind, text = json.loads(stamp)
    if kind == "number":
        return math.floor(Decimal(text) - Decimal(lookback))
    moment = datetime.fromisoformat(text) - timedelta(seconds=lookback)
    # The database compares text as text, where a date comes before every time of that day.
    as_text = str(moment)[: len(text)]
    return {"datetime": moment, "date": moment.date(), "str": as_text}[kind]
