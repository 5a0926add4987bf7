"""Fetches whole rows, text and all, from the runs' tables."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from triage import tables
from triage.parallel import in_threads
from triage.workspace import files, runs
from triage.workspace.folder import Workspace

Row = dict[str, Any]
WITH_TEXT = (tables.HELD, *(f"queues/{queue}" for queue in tables.QUEUES), tables.AUDIT)
BUFFER_BYTES, MOST_ROWS_AT_ONCE = 1 << 16, 1024


def at(places: Sequence[tuple[str, int]]) -> list[Row]:
    """The rows at these places: a file, and a row in it. A queue's file starts with its head, so
    reading stops early."""
    wanted = defaultdict(list)
    for path, row in places:
        wanted[path].append(row)

    def read(path: str) -> dict[tuple[str, int], Row]:
        rows, found, first = np.unique(wanted[path]), list[Row](), 0
        with pq.ParquetFile(path, buffer_size=BUFFER_BYTES, pre_buffer=False) as file:
            for batch in file.iter_batches(min(rows[-1] + 1, MOST_ROWS_AT_ONCE), use_threads=False):
                inside = rows[(first <= rows) & (rows < first + len(batch))]
                found += batch.take(inside - first).to_pylist()
                if (first := first + len(batch)) > rows[-1]:
                    break
        return {(path, row): one for row, one in zip(rows.tolist(), found, strict=True)}

    found = {place: row for part in in_threads(read, wanted) for place, row in part.items()}
    return [found[place] for place in places]


def by_sequence(workspace: Workspace, sequences: Sequence[int]) -> dict[int, Row]:
    """Those of the rows whose text a run still holds."""
    folders = {runs.number(run_id): workspace / "runs" / run_id for run_id in runs.ids(workspace)}
    paths: list[Path] = []
    for run, shard in {tables.origin(sequence) for sequence in sequences}:
        for name in WITH_TEXT if run in folders else ():
            paths += (folders[run] / name).glob(f"part-{shard:06}-*.parquet")
    places = [
        (str(path), row)
        for path in paths
        for row in np.flatnonzero(
            np.isin(files.read_table(path, ["sequence"])[0], sequences)
        ).tolist()
    ]
    return {row["sequence"]: row for row in at(places) if row["text"] is not None}
