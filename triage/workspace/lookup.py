"""Fetches whole rows, text and all, from the runs' tables."""

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from triage import tables
from triage.compiled import Ints
from triage.features import strings
from triage.parallel import in_threads
from triage.sequences import ROW_BITS
from triage.workspace import runs
from triage.workspace.folder import Workspace

BUFFER_BYTES, MOST_ROWS_AT_ONCE = 1 << 16, 1024
LARGE_BYTES = 16 << 20  # of rows, that become Python's objects one by one
LONG_TEXT = 50_000  # characters
WHOLE_TEXT = "\0whole text"


def shortened(row: dict[str, Any], scratch: Path) -> dict[str, Any]:
    """A long text is cut, and parked whole in the file that the row's WHOLE_TEXT names."""
    if len(text := row.get("text") or "") <= LONG_TEXT:
        return row
    (path := scratch / uuid.uuid4().hex).write_bytes(text.encode())
    return row | {"text": text[:LONG_TEXT], WHOLE_TEXT: path}


def _places(file: pq.ParquetFile, sequences: Ints) -> Ints:
    found, first = [np.empty(0, np.int64)], 0
    for group in range(file.num_row_groups):
        present = file.read_row_group(group, ["sequence"], use_threads=False)[0].to_numpy()
        if not first and len(present):
            shard = present[0] >> ROW_BITS
            sequences = sequences[sequences >> ROW_BITS == shard]
        found.append(first + np.flatnonzero(strings.among(present, sequences)))
        first += len(present)
        if sum(map(len, found)) == len(sequences):
            break
    return np.concatenate(found)


def _read(path: Path, sequences: Ints, scratch: Path) -> list[dict[str, Any]]:
    """A queue's file starts with its head, so reading stops early."""
    found, first = list[dict[str, Any]](), 0
    with pq.ParquetFile(path, buffer_size=BUFFER_BYTES, pre_buffer=False) as file:
        rows = _places(file, sequences)
        if not len(rows):
            return []
        for batch in file.iter_batches(min(rows[-1] + 1, MOST_ROWS_AT_ONCE), use_threads=False):
            inside = rows[(first <= rows) & (rows < first + len(batch))]
            taken = tables.upgraded(pa.table(batch.take(inside - first)))
            step = 1 if taken.nbytes > LARGE_BYTES else MOST_ROWS_AT_ONCE
            for start in range(0, len(taken), step):
                found += (
                    shortened(row, scratch) for row in taken[start : start + step].to_pylist()
                )
            if (first := first + len(batch)) > rows[-1]:
                break
    return found


def by_sequence(
    workspace: Workspace,
    sequences: Sequence[int],
    scratch: Path,
    names: Sequence[str] = tables.TEXT_TABLES,
) -> dict[int, dict[str, Any]]:
    """The rows that the tables `names` have, `shortened`. One with text beats one without."""
    wanted, paths = np.unique(sequences), runs.files_holding(workspace, names, sequences)

    def read(path: Path) -> list[dict[str, Any]]:
        found = _read(path, wanted, scratch)
        if any(WHOLE_TEXT in row for row in found):
            pa.default_memory_pool().release_unused()
        return found

    parts = in_threads(read, paths)
    rows = [row for part in parts for row in part]
    return {row["sequence"]: row for row in sorted(rows, key=lambda row: bool(row.get("text")))}
