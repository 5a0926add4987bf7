"""Committed runs, and the ledger of their summaries, which outlives them."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from triage import tables
from triage.errors import InputError
from triage.workspace import files
from triage.workspace.folder import Workspace, next_number

SUMMARY = "run.json"
LEDGER = "cache/ledger.parquet"
PRUNED = "pruned/summaries"
UNCACHED = 8  # summaries that are read one by one before the ledger is written again


def ids(workspace: Workspace) -> list[str]:
    return workspace.names("runs")


def _all_ids(workspace: Workspace) -> set[str]:
    return {*ids(workspace), *(name.removesuffix(".json") for name in workspace.names(PRUNED))}


def new_id(workspace: Workspace, started: datetime) -> str:
    """The number orders the runs even if the clock goes back. Hold the scoring lock."""
    return f"{next_number([*_all_ids(workspace)]):07}-{started:%Y%m%dT%H%M%SZ}"


def number(run_id: str) -> int:
    return int(run_id.partition("-")[0])


def commit(workspace: Workspace, built: Path, summary: dict[str, Any]) -> None:
    files.write_json(summary, built / SUMMARY)
    files.commit(built, workspace / "runs" / summary["run_id"])


def _summary(workspace: Workspace, run_id: str) -> dict[str, Any]:
    pruned = workspace / PRUNED / f"{run_id}.json"
    return files.read_json(pruned if pruned.exists() else workspace / "runs" / run_id / SUMMARY)


def ledger(workspace: Workspace) -> pa.Table:
    """Every run's summary, oldest first."""
    known, cached = _all_ids(workspace), tables.SUMMARY.empty_table()
    with suppress(OSError, pa.ArrowException, ValueError):
        cached = files.read_table(workspace / LEDGER).cast(tables.SUMMARY)
    cached = cached.filter(pc.is_in(cached["run_id"], pa.array(known, pa.string())))
    new = sorted(known - set(cached["run_id"].to_pylist()))
    fresh = pa.Table.from_pylist([_summary(workspace, run_id) for run_id in new], tables.SUMMARY)
    result = pa.concat_tables([cached, fresh]).sort_by("run_id")
    if len(new) > UNCACHED:
        with suppress(OSError), workspace.replacing(LEDGER) as draft:
            files.write_table(result, draft)
    return result


def scored_files(ledger: pa.Table, paths: Sequence[str]) -> dict[str, dict[str, str]]:
    """How each of `paths` was when it was last scored."""
    seen = pc.list_flatten(ledger["files"])
    wanted = pc.is_in(pc.struct_field(seen, "path"), pa.array(paths, pa.string()))
    return {file["path"]: file for file in seen.filter(wanted).to_pylist()}


def table_files(workspace: Workspace, name: str, run_ids: Sequence[str]) -> list[Path]:
    for run_id in run_ids:
        if not (workspace / "runs" / run_id).is_dir():
            raise InputError(f"There is no run {run_id} in {workspace.root}.")
    folders = (workspace / "runs" / run_id / name for run_id in run_ids)
    return [path for folder in folders for path in sorted(folder.glob("*.parquet"))]
