"""Removes articles' text for good."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage import sequences, tables
from triage.errors import InputError, without_cells
from triage.features import strings
from triage.operations import breakdowns, dashboard
from triage.project import Project
from triage.records import Record
from triage.state import retention, snapshot
from triage.state.retention import Export
from triage.workspace import categories, files, lookup, models, reviews, runs
from triage.workspace.folder import COMMITTING, Workspace


class EraseResult(Record):
    erased: list[str]
    in_no_run: list[str]
    exports: list[Export]  # that had them, and that the user has to delete
    models: list[str]  # that trained on them


def _models_with(workspace: Workspace, ids: pa.Array, contents: pa.Array) -> list[str]:
    folders = [
        *(workspace / "models" / one for one in models.ids(workspace)),
        *categories.folders(workspace),
    ]
    wanted = {"id_key": strings.keys(ids), "key": strings.keys_of_hashes(contents)}
    return [
        str(folder.relative_to(workspace.root))
        for folder in folders
        if any(
            np.isin(files.read_table(folder / "labels.parquet", [name])[0], keys).any()
            for name, keys in wanted.items()
        )
    ]


def _is_personal(column: str) -> bool:
    return column in ("text", "reasons") or tables.is_users(column)


def _blank(
    workspace: Workspace,
    paths: Iterable[Path],
    key: str,
    keys: pa.Array,
    columns: Callable[[str], bool],
) -> None:
    def theirs(table: pa.Table) -> pa.Array:
        return pc.is_in(table[key], keys)

    for path in paths:
        if pc.any(theirs(files.read_table(path, [key]))).as_py():
            workspace.blank(path, columns, theirs)


def _forget_authors(workspace: Workspace, erased: Sequence[int]) -> None:
    """Take the names of these rows' authors out of the floods. A pruned row no longer says whose it
    was, so its run's floods all lose theirs."""
    ledger = runs.ledger(workspace).select(["run_id", "author", "authors"]).to_pylist()
    flooded = [run for run in ledger if any(one["flooding"] for one in run["authors"] or ())]
    if not flooded:
        return
    with workspace.scratch() as scratch:
        rows = lookup.by_sequence(workspace, erased, scratch, ["scores"])
    pruned = {sequences.run_and_shard(number)[0] for number in erased if number not in rows}
    for run in flooded:
        names = {(row.get(run["author"]) or "").strip() for row in rows.values()}
        summary, is_pruned = (
            runs.summary(workspace, run["run_id"]),
            runs.number(run["run_id"]) in pruned,
        )
        authors = [
            one.changed(flooding=None) if is_pruned or one.flooding in names else one
            for one in summary.authors
        ]
        if authors != summary.authors:
            runs.rewrite(workspace, summary.changed(authors=authors))


def _clean_summaries(workspace: Workspace, touched: Sequence[str]) -> None:
    """Count the breakdowns of the runs that had the articles again. Format 1 also stored quoted
    cells, with the files that were left out."""
    ledger = runs.ledger(workspace)
    quoting = ledger["run_id"].filter(pc.greater(pc.list_value_length(ledger["left_out"]), 0))
    for run_id in sorted({*touched, *quoting.to_pylist()}):
        summary = runs.summary(workspace, run_id)
        clean = breakdowns.recounted(workspace, summary) if run_id in touched else summary
        left_out = [file.changed(reason=without_cells(file.reason)) for file in summary.left_out]
        if (clean := clean.changed(left_out=left_out)) != summary:
            runs.rewrite(workspace, clean)


def _exports(workspace: Workspace, first: Sequence[Export]) -> list[Export]:
    again = reviews.written_again(workspace)
    return [
        export.changed(file=file)
        for export in first
        for file in dict.fromkeys([export.file, *again.get(str(export.batch_id), ())])
    ]


def erase(project: Project, article_ids: Sequence[str]) -> EraseResult:
    """Remove the articles' text and columns, from identical copies too. The erasure is recorded
    first, so that if this is interrupted, running it again finishes the job."""
    workspace, ids = project.workspace, pa.array(list(dict.fromkeys(article_ids)), pa.string())
    if not workspace.root.is_dir():
        raise InputError(f"There is no workspace at {workspace.root}.")
    with workspace.lock("scoring"), workspace.lock(reviews.LOCK):
        with snapshot.opened(workspace, project.settings.review) as state:
            found = retention.traces(state, ids)
        with workspace.lock(COMMITTING):
            reviews.add(workspace, reviews.ERASED, found.versions)
        contents = strings.whole(found.versions["content_hash"].drop_null())
        numbers = {sequences.run_and_shard(one)[0] for one in found.sequences}
        touched = [r for r in state.ledger["run_id"].to_pylist() if runs.number(r) in numbers]
        paths = runs.files_holding(workspace, (*tables.TEXT_TABLES, "scores"), found.sequences)
        paths += [reviews.path(workspace, reviews.BATCHES, number) for number in found.batches]
        paths += [path for run in touched for path in breakdowns.rows_of_pruned(workspace, run)]
        verdicts = (reviews.path(workspace, reviews.VERDICTS, n) for n in found.verdicts)
        rejecting = state.ledger["run_id"].filter(pc.greater(state.ledger["rejected"], 0))
        rejected = runs.table_files(
            workspace, "rejected", sorted({*rejecting.to_pylist()} & {*runs.ids(workspace)})
        )
        _forget_authors(workspace, found.sequences)
        with workspace.without_readers():
            _blank(workspace, paths, "content_hash", contents, _is_personal)
            _blank(workspace, verdicts, "content_hash", contents, ("reason", "note").__contains__)
            _blank(workspace, rejected, "article_id", ids, "detail".__eq__)
        _clean_summaries(workspace, touched)
        dashboard.forget_cells(project)
    unknown = found.versions.filter(found.versions["content_hash"].is_null())
    return EraseResult(
        erased=ids.to_pylist(),
        in_no_run=unknown["article_id"].to_pylist(),
        exports=_exports(workspace, found.exports),
        models=_models_with(workspace, ids, contents),
    )
