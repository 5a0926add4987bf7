"""Times, as sites write them. One without a zone is in UTC."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

UNREADABLE = "is not a time such as 2027-01-31 08:00"
EITHER_WAY = "may have the day or the month first; write the year first, as in 2027-01-31"
_DIGITS = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)(\d{4}|\d{6}|\d{9})?")
_UNIX = re.compile(r"\d{1,19}(\.\d+)?")
_PARTS = re.compile(
    r"(\d{1,4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d{1,4}) ?[日号]?[ T,]*(?P<before>上午|下午)? ?"
    r"(?:(?P<hour>\d\d?)[:时時点](?:(?P<minute>\d\d?)[:分]?(?:(?P<second>\d\d?(?:\.\d+)?)秒?)?)?)?"
    r" ?(?P<after>[AP]M)? ?(?:UTC|GMT|Z)? ?(?P<zone>[+-]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)
_CLOCK, _ZONE = r"\d\d?:\d\d(?::\d\d)?", r"[+-]\d{4}|GMT|UTC?|Z"
_RFC_2822 = re.compile(
    rf"(\w{{3}}, )?\d\d? \w{{3}} \d{{4}} {_CLOCK}( ({_ZONE}|[ECMP][SD]T))?( \(\w+\))?"
)
_TWITTER = re.compile(rf"\w{{3}} (\w{{3}}) +(\d\d?) ({_CLOCK}) (?:({_ZONE}) )?(\d{{4}})")


class _Unclear(ValueError):
    pass


def _of_parts(found: re.Match[str]) -> datetime:
    year, month, day = map(int, found.groups()[:3])
    if len(found[3]) == 4:
        if year != month and max(year, month) <= 12:
            raise _Unclear(EITHER_WAY)
        year, (month, day) = day, sorted((year, month))
    elif len(found[1]) != 4:
        raise _Unclear(EITHER_WAY)
    hour, minute, second = (float(found[name] or 0) for name in ("hour", "minute", "second"))
    if half := (found["before"] or found["after"] or "").upper():
        hour = hour % 12 + 12 * (half in ("下午", "PM"))
    clock = f"{hour:02.0f}:{minute:02.0f}:{second:09.6f}{found['zone'] or ''}"
    return datetime.fromisoformat(f"{year:04}-{month:02}-{day:02} {clock}")


def _parsed(text: str) -> datetime:
    if found := _DIGITS.fullmatch(text):
        clock = found[2] or "00"
        return datetime.fromisoformat(
            f"{found[1]}T{clock[:6]}" + f".{clock[6:]}" * (len(clock) > 6)
        )
    if _UNIX.fullmatch(text):
        seconds = float(text)
        while seconds >= 1e11:
            seconds /= 1000
        return datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        text = unicodedata.normalize("NFKC", text)
    if found := _PARTS.fullmatch(text):
        return _of_parts(found)
    if found := _TWITTER.fullmatch(text):  # which Weibo has too
        return parsedate_to_datetime(found.expand(r"\2 \1 \5 \3 \4"))
    if _RFC_2822.fullmatch(text):
        return parsedate_to_datetime(text)
    raise ValueError


def time(text: str) -> datetime:
    """Raises ValueError, with what is wrong as the rest of a sentence."""
    try:
        moment = _parsed(text.strip())
    except _Unclear:
        raise
    except ValueError:
        raise ValueError(UNREADABLE) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def time_or_none(cell: str) -> datetime | None:
    """MySQL writes a missing time as zeros."""
    is_missing = not cell.strip() or cell.startswith("0000-00-00") or cell in ("NULL", "\\N", "NaT")
    return None if is_missing else time(cell)
