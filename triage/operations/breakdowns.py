"""Takes erased articles' values, such as their authors, out of the runs' breakdowns."""

from collections import Counter
from pathlib import Path

import pyarrow as pa

from triage.dashboard import figures
from triage.workspace import files, runs
from triage.workspace.folder import Workspace
from triage.workspace.summary import RunSummary

PRUNED = "pruned/breakdowns"


def _users_dimensions(summary: RunSummary) -> list[str]:
    return sorted({row.dimension for row in summary.breakdown} - {"category"})


def rows_of_pruned(workspace: Workspace, run_id: str) -> list[Path]:
    path = workspace / PRUNED / f"{run_id}.parquet"
    return [path] if path.exists() else []


def keep_rows(workspace: Workspace, run_id: str) -> None:
    """Before a run is pruned: keep just enough of it to count its breakdown again."""
    summary = runs.summary(workspace, run_id)
    if dimensions := _users_dimensions(summary):
        columns, paths = (
            ["content_hash", "route", *dimensions],
            runs.table_files(workspace, "scores", [run_id]),
        )
        parts = (files.read_table(path, columns) for path in paths)
        with workspace.replacing(f"{PRUNED}/{run_id}.parquet") as draft:
            files.write_parts(parts, files.read_table(paths[0], columns).schema, draft)


def recounted(workspace: Workspace, summary: RunSummary) -> RunSummary:
    """From the run's rows as they are now."""
    is_kept = summary.run_id in runs.ids(workspace)
    paths = runs.table_files(workspace, "scores", [summary.run_id] * is_kept)
    paths, counts = (
        paths or rows_of_pruned(workspace, summary.run_id),
        Counter[tuple[str, str | None, str]](),
    )
    dimensions = _users_dimensions(summary)
    if not paths or not dimensions:
        return summary
    for path in paths:
        for name in dimensions:
            table: pa.Table = files.read_table(path, [name, "route"])
            for row in table.group_by([name, "route"]).aggregate([([], "count_all")]).to_pylist():
                counts[name, row[name], row["route"]] += row["count_all"]
    ours = [row for row in summary.breakdown if row.dimension not in dimensions]
    return summary.changed(breakdown=ours + figures.breakdown(counts))
