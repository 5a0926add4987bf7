"""reviews/: numbered Parquet files, each committed with one rename under the reviewing lock."""

from pathlib import Path

import pyarrow as pa

from triage import tables
from triage.workspace import files
from triage.workspace.folder import Workspace, next_number

BATCHES, VERDICTS, ERASED = "reviews/batches", "reviews/verdicts", "reviews/erased"
RETURNS = "reviews/returns"
LOCK = "recording reviews"


def paths(workspace: Workspace, kind: str) -> list[Path]:
    return [workspace / kind / name for name in workspace.names(kind)]


def path(workspace: Workspace, kind: str, number: int) -> Path:
    return workspace / kind / f"{number:07}.parquet"


def upcoming(workspace: Workspace, kind: str) -> int:
    return next_number(workspace.names(kind))


def last(workspace: Workspace, kind: str) -> int:
    """0 if there is none."""
    return upcoming(workspace, kind) - 1


def add(workspace: Workspace, kind: str, table: pa.Table) -> Path:
    target = path(workspace, kind, upcoming(workspace, kind))
    with workspace.replacing(str(target)) as draft:
        files.write_table(table, draft)
    return target


def version(workspace: Workspace) -> list[int]:
    """Changes with every export, import, override and erasure."""
    return [last(workspace, kind) for kind in (BATCHES, VERDICTS, ERASED)]


def erasures(workspace: Workspace) -> pa.Table:
    """All of them, each row with the `number` of its file."""
    parts = [(tables.ERASED.empty_table(), 0)]
    parts += [(files.read_table(path), int(path.stem)) for path in paths(workspace, ERASED)]
    return pa.concat_tables(t.append_column("number", pa.repeat(n, len(t))) for t, n in parts)


def written_again(workspace: Workspace) -> dict[str, list[str]]:
    """The further files that each batch was written to, by its number."""
    return workspace.recall("written-again")


def note_written_again(workspace: Workspace, batch: int, place: str) -> None:
    known = written_again(workspace)
    places = sorted({*known.get(str(batch), ()), place})
    workspace.remember("written-again", known | {str(batch): places})
