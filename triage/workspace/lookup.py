"""Fetches whole rows, text and all, from the runs' tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from triage import tables
from triage.compiled import Ints
from triage.features import strings
from triage.parallel import in_threads
from triage.workspace import runs
from triage.workspace.folder import Workspace

BUFFER_BYTES, MOST_ROWS_AT_ONCE = 1 << 16, 1024


def _read(path: Path, sequences: Ints) -> list[dict[str, Any]]:
    """A queue's file starts with its head, so reading stops early."""
    found, first = list[dict[str, Any]](), 0
    with pq.ParquetFile(path, buffer_size=BUFFER_BYTES, pre_buffer=False) as file:
        present = file.read(["sequence"], use_threads=False)[0].to_numpy()
        rows = np.flatnonzero(strings.among(present, sequences))
        if not len(rows):
            return []
        for batch in file.iter_batches(min(rows[-1] + 1, MOST_ROWS_AT_ONCE), use_threads=False):
            inside = rows[(first <= rows) & (rows < first + len(batch))]
            found += batch.take(inside - first).to_pylist()
            if (first := first + len(batch)) > rows[-1]:
                break
    return found


def by_sequence(
    workspace: Workspace, sequences: Sequence[int], names: Sequence[str] = tables.TEXT_TABLES
) -> dict[int, dict[str, Any]]:
    """Those of the rows that the tables `names` have. A row with text beats one without."""
    wanted, paths = np.unique(sequences), runs.files_holding(workspace, names, sequences)
    rows = [row for part in in_threads(lambda path: _read(path, wanted), paths) for row in part]
    return {row["sequence"]: row for row in sorted(rows, key=lambda row: bool(row["text"]))}
