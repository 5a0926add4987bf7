"""Committed runs, and the ledger of their summaries, which outlives them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from triage import sequences, tables
from triage.errors import InputError
from triage.workspace import files
from triage.workspace.folder import Workspace, next_number
from triage.workspace.summary import ReadFile, RunSummary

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
    return f"{last(workspace) + 1:07}-{started:%Y%m%dT%H%M%SZ}"


def number(run_id: str) -> int:
    return int(run_id.partition("-")[0])


def commit(workspace: Workspace, built: Path, summary: RunSummary) -> None:
    files.write_json(summary.plain(), built / SUMMARY)
    files.commit(built, workspace / "runs" / summary.run_id)


def last(workspace: Workspace) -> int:
    """The number of the last run, or 0."""
    return next_number([*_all_ids(workspace)]) - 1


def summary_file(workspace: Workspace, run_id: str) -> Path:
    kept = workspace / "runs" / run_id / SUMMARY
    return kept if kept.parent.exists() else workspace / PRUNED / f"{run_id}.json"


def summary(workspace: Workspace, run_id: str) -> RunSummary:
    return files.read_record(RunSummary, summary_file(workspace, run_id))


def rewrite(workspace: Workspace, changed: RunSummary) -> None:
    """Hold the scoring lock."""
    (workspace / LEDGER).unlink(missing_ok=True)
    with workspace.replacing(str(summary_file(workspace, changed.run_id))) as draft:
        files.write_json(changed.plain(), draft)
    (workspace / LEDGER).unlink(missing_ok=True)  # another command may have built it meanwhile


def ledger(workspace: Workspace) -> pa.Table:
    """Every run's summary, oldest first."""
    known, cached = _all_ids(workspace), tables.SUMMARY.empty_table()
    with suppress(OSError, pa.ArrowException, ValueError):
        cached = files.read_table(workspace / LEDGER).cast(tables.SUMMARY)
    cached = cached.filter(pc.is_in(cached["run_id"], pa.array(known, pa.string())))
    new = sorted(known - set(cached["run_id"].to_pylist()))
    summaries = [summary(workspace, run_id).plain() for run_id in new]
    fresh = pa.Table.from_pylist(summaries, tables.SUMMARY)
    result = pa.concat_tables([cached, fresh]).sort_by("run_id")
    if len(new) > UNCACHED:
        with suppress(OSError), workspace.replacing(LEDGER) as draft:
            files.write_table(result, draft)
    return result


def read_files(ledger: pa.Table) -> list[ReadFile]:
    """Oldest first."""
    return [ReadFile(**file) for file in pc.list_flatten(ledger["files"]).to_pylist()]


def scored_files(ledger: pa.Table, paths: Sequence[str]) -> dict[str, ReadFile]:
    """How each of `paths` was when it was last scored."""
    seen = pc.list_flatten(ledger["files"])
    wanted = pc.is_in(pc.struct_field(seen, "path"), pa.array(paths, pa.string()))
    return {file["path"]: ReadFile(**file) for file in seen.filter(wanted).to_pylist()}


def table_files(workspace: Workspace, name: str, run_ids: Sequence[str]) -> list[Path]:
    for run_id in run_ids:
        if not (workspace / "runs" / run_id).is_dir():
            raise InputError(f"There is no run {run_id} in {workspace.root}.")
    folders = (workspace / "runs" / run_id / name for run_id in run_ids)
    return [path for folder in folders for path in sorted(folder.glob("*.parquet"))]


def shard_file(shard: int, part: int) -> str:
    return f"part-{shard:06}-{part:03}.parquet"


def files_holding(workspace: Workspace, names: Sequence[str], rows: Iterable[int]) -> list[Path]:
    """The files of these tables that may hold the rows with these sequence numbers."""
    folders = {number(run_id): workspace / "runs" / run_id for run_id in ids(workspace)}
    return [
        path
        for run, shard in sorted(set(map(sequences.run_and_shard, rows)))
        for name in (names if run in folders else ())
        for path in sorted((folders[run] / name).glob(f"part-{shard:06}-*.parquet"))
    ]
