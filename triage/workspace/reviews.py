"""reviews/: numbered Parquet files, each committed with one rename under the reviewing lock."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from triage import tables
from triage.workspace import files
from triage.workspace.folder import Workspace, next_number

BATCHES, VERDICTS, ERASED = "reviews/batches", "reviews/verdicts", "reviews/erased"
LOCK = "recording reviews"


def paths(workspace: Workspace, kind: str) -> list[Path]:
    return [workspace / kind / name for name in workspace.names(kind)]


def path(workspace: Workspace, kind: str, number: int) -> Path:
    return workspace / kind / f"{number:07}.parquet"


def upcoming(workspace: Workspace, kind: str) -> int:
    return next_number(workspace.names(kind))


def add(workspace: Workspace, kind: str, table: pa.Table) -> Path:
    target = path(workspace, kind, upcoming(workspace, kind))
    with workspace.replacing(str(target)) as draft:
        files.write_table(table, draft)
    return target


def version(workspace: Workspace) -> list[int]:
    """Changes with every export, import, override and erasure."""
    return [upcoming(workspace, kind) for kind in (BATCHES, VERDICTS, ERASED)]


def as_batch(workspace: Workspace, rows: list[dict[str, Any]]) -> pa.Table:
    """Rows of the runs' tables as the upcoming batch, with the user's columns that they carry."""
    names = dict.fromkeys(name for row in rows for name in row)
    schema = tables.with_carried(tables.BATCH, (n for n in names if tables.carried(n) == n))
    number = upcoming(workspace, BATCHES)
    stamp = {"batch_id": number, "exported_at": workspace.clock()}
    # The letter keeps a spreadsheet from reading a number or a date into the id, and the piece of
    # hash keeps another workspace's verdicts out.
    ids = (f"r{number}-{n}-{row['content_hash'][:6]}" for n, row in enumerate(rows, 1))
    stamped = [row | stamp | {"review_id": one} for row, one in zip(rows, ids, strict=True)]
    return pa.Table.from_pylist(stamped, schema)
