"""Numbers and times, as people write them."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage.compiled import Floats
from triage.errors import quoted
from triage.progress import warn_once

NO_VALUE = frozenset({"", "n/a", "na", "#n/a", "nan", "null", "none", "-", "–", "?"})
_GAPS = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_BY_DECIMAL_MARK = {
    mark: re.compile(rf"[+-]?(\d*|[1-9]\d{{0,2}}(\{other}\d{{3}})+)(\{mark}\d*)?([eE][+-]?\d+)?")
    for mark, other in (".,", ",.")
}


def _number(cell: str, decimal: str | None, commas_nearby: bool) -> float:
    if cell.strip().casefold() in NO_VALUE:
        return np.nan
    text = _GAPS.sub("", unicodedata.normalize("NFKC", cell).strip()).replace("−", "-")
    if not decimal and _EITHER.fullmatch(text) and ("," in text or commas_nearby):
        raise ValueError("may hold thousands or a fraction; set input.decimal")
    for mark in decimal or ".,":
        if _BY_DECIMAL_MARK[mark].fullmatch(text) and any(char.isdigit() for char in text):
            return float(text.replace("," if mark == "." else ".", "").replace(",", "."))
    raise ValueError("is not a number")


def numbers(column: pa.Array, name: str, decimal: str | None) -> tuple[Floats, dict[int, str]]:
    """The values, NaN where there is none, and what is wrong with the others, by place."""
    try:
        if decimal != ",":
            return column.cast(pa.float64()).to_numpy(zero_copy_only=False), {}
    except pa.ArrowInvalid:
        pass
    coded = column.fill_null("").dictionary_encode()
    cells, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy()
    commas = any(
        _BY_DECIMAL_MARK[","].fullmatch(c) and not _BY_DECIMAL_MARK["."].fullmatch(c) for c in cells
    )
    values, wrong = np.full(len(cells), np.nan), {}
    for code, cell in enumerate(cells):
        if cell.strip() and cell.strip().casefold() in NO_VALUE:
            warn_once(f"In '{name}', {quoted(cell.strip())} is read as a missing value.")
        try:
            values[code] = _number(cell, decimal, commas)
        except ValueError as error:
            wrong[code] = f"{quoted(cell)} {error}"
    places = np.flatnonzero(np.isin(codes, list(wrong)))
    return values[codes], {int(place): wrong[codes[place]] for place in places}


def time(text: str) -> datetime:
    """ISO 8601, in UTC unless it says otherwise, or a Unix time in any unit down to ns."""
    text = text.strip()
    if re.fullmatch(r"20\d\d[01]\d[0-3]\d(\d{6})?", text):
        text = f"{text[:8]}T{text[8:] or '00'}"
    elif re.fullmatch(r"\d{1,19}(\.\d+)?", text):
        seconds = float(text)
        while seconds >= 1e11:
            seconds /= 1000
        return datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
    moment = datetime.fromisoformat(text.replace("/", "-").removesuffix(" UTC"))
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def times(column: pa.Array) -> tuple[pa.Array, dict[int, str]]:
    coded = pc.utf8_trim_whitespace(column.fill_null("")).dictionary_encode()
    moments, wrong, codes = [], {}, coded.indices.to_numpy()
    for code, cell in enumerate(coded.dictionary.to_pylist()):
        try:
            moments.append(time(cell) if cell else None)
        except ValueError:
            moments.append(None)
            wrong[code] = f"{quoted(cell)} is not a time such as 2027-01-31 08:00"
    places = np.flatnonzero(np.isin(codes, list(wrong)))
    values = pa.array(moments, pa.timestamp("us", "UTC")).take(coded.indices)
    return values, {int(place): wrong[codes[place]] for place in places}
