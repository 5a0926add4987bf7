"""The files that hold every scored row. Small runs are read from a cache that merges them, so
that thousands of runs cost about what one of their total size would."""

from itertools import groupby
from pathlib import Path

import pyarrow as pa
import xxhash

from triage import tables
from triage.workspace import files, runs
from triage.workspace.folder import Workspace

SCHEMA = pa.schema(
    tables.SCORES.field(name)
    for name in ("article_id", "content_hash", "score", "route", "model_id", "updated", "sequence")
)
CACHE = "cache/sightings"
KEPT = "pruned/sightings"
BLOCK_RUNS = 32
SMALL_ROWS = 30_000


def _merged(workspace: Workspace, run_ids: list[str]) -> Path:
    name = f"{CACHE}/{xxhash.xxh3_128_hexdigest(' '.join(run_ids).encode())}.parquet"
    if not (workspace / name).exists():
        parts = runs.table_files(workspace, "scores", run_ids)
        with workspace.replacing(name) as draft:
            files.write_table(
                pa.concat_tables(files.read_table(p, SCHEMA.names) for p in parts), draft
            )
    return workspace / name


def paths(workspace: Workspace, ledger: pa.Table) -> list[Path]:
    sizes = dict(zip(ledger["run_id"].to_pylist(), ledger["scored"].to_pylist(), strict=True))
    present = [run_id for run_id in runs.ids(workspace) if sizes.get(run_id)]
    found = [workspace / KEPT / name for name in workspace.names(KEPT)]
    for block, members in groupby(present, lambda run_id: runs.number(run_id) // BLOCK_RUNS):
        singly = list(members)
        if block < runs.number(present[-1]) // BLOCK_RUNS:
            small = [run_id for run_id in singly if sizes[run_id] <= SMALL_ROWS]
            singly = [run_id for run_id in singly if sizes[run_id] > SMALL_ROWS]
            found += [_merged(workspace, small)] if small else []
        found += runs.table_files(workspace, "scores", singly)
    return found
