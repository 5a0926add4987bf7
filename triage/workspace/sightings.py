"""The files that hold every row that a run saw. Small runs are read from a cache that merges them,
so that thousands of runs cost about what one of their total size would."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import pyarrow as pa
import xxhash

from triage import tables
from triage.workspace import files, reviews, runs
from triage.workspace.folder import Workspace

CACHE = "cache/sightings"
# What is left of the rows of pruned runs.
REVIEWED = "pruned/sightings"  # all rows of the articles that people have read
FORGOTTEN = "pruned/forgotten"  # one for each version of the others; not part of the state
CONTINUED = "pruned/continued.parquet"  # those of them whose articles are in kept runs too
BLOCK_RUNS = 32
SMALL_ROWS = 30_000


def of_runs(workspace: Workspace, run_ids: Sequence[str]) -> list[Path]:
    return [
        path
        for table in ("scores", tables.UNSCORED)
        for path in runs.table_files(workspace, table, run_ids)
    ]


def continued(workspace: Workspace) -> list[Path]:
    return [workspace / CONTINUED] if (workspace / CONTINUED).exists() else []


def _merged(workspace: Workspace, run_ids: list[str]) -> Path:
    name = f"{CACHE}/{xxhash.xxh3_128_hexdigest(' '.join(run_ids).encode())}.parquet"
    if not (workspace / name).exists():
        parts = (files.read_table(p, tables.SIGHTINGS.names) for p in of_runs(workspace, run_ids))
        with workspace.replacing(name) as draft:
            files.write_table(pa.concat_tables(parts), draft)
    return workspace / name


def paths(workspace: Workspace, ledger: pa.Table) -> list[Path]:
    counts = ledger["scored"].to_numpy() + ledger[tables.UNSCORED].fill_null(0).to_numpy()
    sizes = dict(zip(ledger["run_id"].to_pylist(), counts.tolist(), strict=True))
    present = [run_id for run_id in runs.ids(workspace) if sizes.get(run_id)]
    found = reviews.paths(workspace, REVIEWED) + continued(workspace)
    for block, members in groupby(present, lambda run_id: runs.number(run_id) // BLOCK_RUNS):
        singly = list(members)
        if block < runs.number(present[-1]) // BLOCK_RUNS:
            small = [run_id for run_id in singly if sizes[run_id] <= SMALL_ROWS]
            singly = [run_id for run_id in singly if sizes[run_id] > SMALL_ROWS]
            found += [_merged(workspace, small)] if small else []
        found += of_runs(workspace, singly)
    return found
