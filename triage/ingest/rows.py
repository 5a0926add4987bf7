"""What every format's reader yields: tables of strings, with each row's place and problem."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from triage.ingest import cells
from triage.ingest.cells import Cells
from triage.ingest.headers import ColumnRequest

SOURCE, ROW, PROBLEM = "\0source", "\0row", "\0problem"  # no user's column is called so
MALFORMED, UNDECODABLE, UNFINISHED = "malformed row", "invalid encoding", "unfinished row"


def typed(name: str) -> str:
    """The column that goes with a numeric one, and holds its `cells.typed_numbers`."""
    return f"\0typed {name}"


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
    request: ColumnRequest,
    columns: Mapping[str, Cells],
    source: str,
    numbers: Any,
    problems: Mapping[int, str] | None = None,
) -> pa.Table:
    """`numbers` are the rows' in their file. `problems` holds `reason: detail` by place here."""
    count, problems, checked = len(numbers), dict(problems or {}), {}
    for name, given in columns.items():
        checked[name] = column = cells.as_text(cells.hexed(given) if name in request.ids else given)
        if name in request.numeric:
            checked[typed(name)] = cells.typed_numbers(given)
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
