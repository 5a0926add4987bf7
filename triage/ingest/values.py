"""Numbers and times, as people write them."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage.compiled import Floats
from triage.errors import quoted
from triage.ingest import dates
from triage.progress import warn_once
from triage.tables import TIME

NO_VALUE = frozenset({"", "n/a", "na", "#n/a", "nan", "null", "none", "-", "–", "?"})
_GAPS = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_THOUSANDS_OR_FRACTION = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
UNITS = {"": 1.0, "k": 1e3, "K": 1e3, "千": 1e3, "M": 1e6, "B": 1e9, "百万": 1e6, "千万": 1e7}
UNITS |= dict.fromkeys("万萬wW", 1e4) | dict.fromkeys("亿億", 1e8)
_COUNT = re.compile(rf"([\d.,]*\d) ?(?=\D)({'|'.join(UNITS)})\+?")  # as a site shows it: 1.2万+
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)
_BY_DECIMAL_MARK = {
    mark: re.compile(rf"[+-]?(\d*|[1-9]\d{{0,2}}(\{other}\d{{3}})+)(\{mark}\d*)?([eE][+-]?\d+)?")
    for mark, other in (".,", ",.")
}


def _number(cell: str, name: str, decimal: str | None) -> float:
    text = _GAPS.sub("", unicodedata.normalize("NFKC", cell).strip()).replace("−", "-")
    if text.casefold() in NO_VALUE:
        if text:
            warn_once(f"In '{name}', {quoted(text)} is read as a missing value.")
        return np.nan
    if _INFINITY.fullmatch(text):
        return float(text)
    if count := _COUNT.fullmatch(text):
        return round(_number(count[1], name, decimal) * UNITS[count[2]], 6)
    if not decimal and _THOUSANDS_OR_FRACTION.fullmatch(text):
        raise ValueError("may hold thousands or a fraction; set input.decimal")
    for mark in decimal or ".,":
        if _BY_DECIMAL_MARK[mark].fullmatch(text) and any(char.isdigit() for char in text):
            if mark == "," and not decimal:
                warn_once(
                    f"'{name}' has decimal commas. If 1.200 means 1200 there, set input.decimal."
                )
            return float(text.replace("," if mark == "." else ".", "").replace(",", "."))
    raise ValueError("is not a number")


def _each_distinct(
    column: pa.Array, parse: Callable[[str], Any], kind: pa.DataType
) -> tuple[pa.Array, dict[int, str]]:
    """The parsed cells, and by place what `parse` said of those that it refused."""
    coded = column.fill_null("").dictionary_encode()
    found, wrong, codes = [], {}, coded.indices.to_numpy()
    for code, cell in enumerate(coded.dictionary.to_pylist()):
        try:
            found.append(parse(cell))
        except ValueError as error:
            found.append(None)
            wrong[code] = f"{quoted(cell)} {error}"
    places = np.flatnonzero(np.isin(codes, list(wrong))).tolist()
    return pa.array(found, kind).take(coded.indices), {n: wrong[codes[n]] for n in places}


def numbers(
    column: pa.Array, typed: pa.Array, name: str, decimal: str | None
) -> tuple[Floats, dict[int, str]]:
    """The values, NaN where there is none, and what is wrong with the others, by place.

    Each cell is read by itself. Where `typed` has a value, the text in `column` is not parsed.
    """
    # Arrow reads plain digits far faster, and to the same value.
    plain = r"^-?[0-9]+$" if decimal == "," else r"^-?[0-9]+(\.[0-9]+)?$"
    is_plain = pc.match_substring_regex(column, plain)
    known = pc.coalesce(typed, pc.if_else(is_plain, column, None).cast(pa.float64()))
    rest = pc.if_else(known.is_null(), column, None)
    parsed, wrong = _each_distinct(rest, lambda cell: _number(cell, name, decimal), pa.float64())
    return pc.coalesce(known, parsed).to_numpy(zero_copy_only=False), wrong


def floats_in_text(column: pa.Array) -> tuple[pa.Array, list[int]]:
    """For text that may come from floats or from a file with decimal commas: the values that only
    a float can have left, and the places of cells such as 1.261, which either could."""
    floats = pc.if_else(pc.match_substring_regex(column, r"^-?\d+\.\d+(e.\d+)?$"), column, None)
    either = pc.match_substring_regex(column, r"^-?[1-9]\d{0,2}\.\d{3}$")
    return floats.cast(pa.float64()), pc.indices_nonzero(either).to_pylist()


def times(column: pa.Array) -> tuple[pa.Array, dict[int, str]]:
    return _each_distinct(column, dates.time_or_none, TIME)
