"""DataFrames, read as files are."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from triage.errors import InputError
from triage.features.strings import whole
from triage.ingest import rows
from triage.ingest.cells import Cells
from triage.ingest.headers import ColumnRequest

if TYPE_CHECKING:
    import pandas as pd

NAME = "The DataFrame"
ROWS_AT_ONCE = 4096


def _cells(column: "pd.Series") -> Cells:
    # Arrow would choose one type for Python objects, and so read a cell by its neighbours.
    if column.dtype != object:
        with suppress(pa.ArrowException, UnicodeError, OverflowError):
            return whole(pa.array(column, from_pandas=True))
    return column.astype(object).where(column.notna(), None).tolist()


def read(frame: "pd.DataFrame", request: ColumnRequest) -> Iterator[pa.Table]:
    if not hasattr(frame, "iloc"):
        raise InputError(f"Expected a pandas DataFrame, not {type(frame).__name__}.")
    places = request.locate([str(name) for name in frame.columns], NAME)
    for start in range(0, len(frame), ROWS_AT_ONCE):
        part = frame.iloc[start : start + ROWS_AT_ONCE]
        columns = {name: _cells(part.iloc[:, place]) for name, place in places.items()}
        yield rows.table(request, columns, NAME, np.arange(len(part)) + start + 1)
