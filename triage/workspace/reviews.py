"""reviews/: numbered Parquet files, each committed with one rename under the reviewing lock."""

from pathlib import Path

import pyarrow as pa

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
