"""What every format's reader yields: tables of strings, with each row's place and problem."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage.errors import LONGEST_QUOTE, FileError, listed

SOURCE, ROW, PROBLEM = "\0source", "\0row", "\0problem"  # no user's column is called so
NO_COLUMN = "\0none"
MALFORMED, UNDECODABLE = "malformed row", "invalid encoding"


def name_key(name: object) -> str:
    return " ".join(str(name).replace("\ufeff", "").split()).casefold()


@dataclass(frozen=True)
class ColumnRequest:
    """The columns to read. Each required one comes with what to do if it is missing."""

    required: Mapping[str, str] = field(default_factory=dict)
    optional: tuple[str, ...] = ()
    everything: bool = False  # also every other column, under its own name

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.required, *self.optional]))

    def fits(self, header: Sequence[object]) -> bool:
        return {name_key(name) for name in self.required} <= {name_key(cell) for cell in header}

    def locate(self, header: Sequence[str], where: str) -> dict[str, int]:
        """The place of each wanted column in `header`, whatever its case and spacing."""
        keys = [name_key(cell) for cell in header]
        places = {}
        for name in self.names:
            exact = [place for place, cell in enumerate(header) if cell == name]
            matches = exact or [place for place, key in enumerate(keys) if key == name_key(name)]
            if len(matches) > 1:
                raise FileError(f"{where} has {len(matches)} columns called '{name}'. Rename one.")
            if matches:
                places[name] = matches[0]
            elif name in self.required:
                raise self.missing(name, header, where)
        if self.everything:
            others = {cell.strip(): n for n, cell in enumerate(header) if n not in places.values()}
            places |= {name: place for name, place in others.items() if name}
        return places

    def missing(self, name: str, header: Iterable[str], where: str) -> FileError:
        found = listed(cell for cell in header if cell)
        return FileError(f"{where} has no column '{name}' (it has: {found}). {self.required[name]}")


def header_among(candidates: Sequence[Sequence[str]], request: ColumnRequest) -> int:
    """Which of the rows at the top of a file is the header: the first that names the most wanted
    columns. Failing that, it is the first that looks like names and is as wide as most rows."""
    names = {name_key(name) for name in request.names}
    widths = Counter(len(cells) for cells in candidates if len(cells) > 1)

    def rank(place: int) -> tuple[bool, int]:
        cells = candidates[place]
        if request.required and request.fits(cells):
            return True, len(names & {name_key(cell) for cell in cells})
        filled = sum(bool(cell.strip()) for cell in cells)
        like_names = filled > len(cells) / 2 and max(map(len, cells)) <= LONGEST_QUOTE
        return False, like_names * (1 + widths[len(cells)])

    return max(range(len(candidates)), key=rank)


def as_text(value: Any) -> str | None:
    """A cell of any type as the text that a CSV file would hold."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, str):
        # JSON can hold half of an emoji, which UTF-8 cannot.
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, bytes | memoryview):
        return bytes(value).decode(errors="replace")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        if not value.is_integer():
            return str(value)
        # Past 15 digits a spreadsheet rounds, and the exponent lets an id column see that.
        return str(int(value)) if abs(value) < 1e15 else f"{value:.16e}"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return "\n".join(as_text(item) or "" for item in value)
    if isinstance(value, list | dict):
        return as_text(json.dumps(value, ensure_ascii=False, default=str))
    return str(value)


def strings(values: Sequence[Any]) -> pa.Array:
    try:
        return pa.array(values, pa.string())
    except (pa.ArrowException, UnicodeError, OverflowError):
        return pa.array([as_text(value) for value in values], pa.string())


def column_as_text(column: pa.Array) -> pa.Array:
    """An Arrow column of any type as strings. Bytes are taken for UTF-8, and checked later."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return column_as_text(column.dictionary).take(column.indices)
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        return strings([as_text(value) for value in column.to_pylist()])
    if pa.types.is_floating(kind):
        return strings([as_text(value) for value in column.to_pylist()])
    return pc.cast(column, options=pc.CastOptions(pa.string(), allow_invalid_utf8=True))


def _undecodable(column: pa.Array) -> list[int]:
    try:
        column.validate(full=True)
    except pa.ArrowInvalid:
        cells = column.cast(pa.binary()).to_pylist()
        return [
            n for n, raw in enumerate(cells) if raw and raw.decode(errors="ignore").encode() != raw
        ]
    return []


def table(
    columns: Mapping[str, pa.Array], source: str, numbers: Any, problems: Mapping[int, str]
) -> pa.Table:
    """`problems` holds `reason: detail` by place in the table."""
    count, problems, checked = len(numbers), dict(problems), dict(columns)
    for name, column in columns.items():
        if bad := _undecodable(column):
            detail = f"'{name}' has bytes that do not decode; see input.encoding"
            problems = dict.fromkeys(bad, f"{UNDECODABLE}: {detail}") | problems
            checked[name] = column.take(pa.array(np.arange(count), mask=np.isin(range(count), bad)))
    notes = [problems.get(place) for place in range(count)] if problems else None
    return pa.table(
        checked
        | {
            SOURCE: pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), [source]),
            ROW: pa.array(numbers, pa.int64()),
            PROBLEM: pa.array(notes, pa.string()) if notes else pa.nulls(count, pa.string()),
        }
    )
