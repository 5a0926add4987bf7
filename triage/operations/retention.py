"""What the workspace lets go of: expired text, erased articles and old runs."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage import tables
from triage.errors import InputError
from triage.features import strings
from triage.project import Project
from triage.state import snapshot
from triage.state.snapshot import State, scan
from triage.workspace import categories, files, lookup, models, reviews, runs, sightings
from triage.workspace.folder import Workspace

OURS = frozenset({*tables.QUEUE.names, *tables.SAMPLE.names, *tables.BATCH.names}) - {
    "text",
    "reasons",
}


def _blank(
    workspace: Workspace, path: Path, names: Callable[[str], bool], rows: Callable[[pa.Table], Any]
) -> None:
    """Rewrite a file with some of its cells null."""
    table = files.read_table(path)
    chosen = rows(table)
    for place, name in enumerate(table.column_names):
        if names(name):
            table = table.set_column(place, name, pc.if_else(chosen, None, table[name]))
    with workspace.replacing(str(path)) as draft:
        files.write_table(table, draft)


def _older_than(project: Project, days: float) -> list[str]:
    ledger = runs.ledger(project.workspace)
    old = pc.less(ledger["finished_at"], project.workspace.clock() - timedelta(days=days))
    return sorted({*ledger["run_id"].filter(old).to_pylist()} & {*runs.ids(project.workspace)})


def expired_runs(project: Project) -> list[str]:
    """Those that still hold text."""
    done = project.workspace.recall("retention").get("text_dropped_through", "")
    return [run for run in _older_than(project, project.settings.review.expire_days) if run > done]


def drop_expired_text(project: Project) -> int:
    """Returns the number of runs. Their rows stay."""
    workspace, expired = project.workspace, expired_runs(project)
    for run_id in expired:
        with workspace.lock("scoring"):
            for name in set(lookup.WITH_TEXT) - {tables.HELD}:  # a held edit never expires
                for path in runs.table_files(workspace, name, [run_id]):
                    _blank(workspace, path, "text".__eq__, lambda table: True)
            workspace.remember("retention", {"text_dropped_through": run_id})
    return len(expired)


def _holding(current: State, paths: Sequence[Path]) -> list[Path]:
    if not paths:
        return []
    found = current.rows(
        f"""SELECT DISTINCT path FROM {scan(paths, ", filename = 'path'")}
        WHERE article_id IN (SELECT article_id FROM doomed)
            OR content_hash IN (SELECT content_hash FROM doomed)"""
    )
    return [Path(row["path"]) for row in found]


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


def erase(project: Project, article_ids: Sequence[str]) -> dict[str, Any]:
    """Remove the articles' text and columns, from identical copies too. The erasure is recorded
    first, so that if this is interrupted, running it again finishes the job."""
    workspace, ids = project.workspace, pa.array(list(dict.fromkeys(article_ids)), pa.string())
    if not workspace.root.is_dir():
        raise InputError(f"There is no workspace at {workspace.root}.")
    with workspace.lock("scoring"), workspace.lock(reviews.LOCK):
        with snapshot.opened(workspace, project.settings.review) as current:
            current.table("asked", pa.table({"article_id": ids}))
            current.db.execute(
                """CREATE TABLE doomed AS
                SELECT DISTINCT present() AS erased_at, article_id, content_hash
                FROM asked LEFT JOIN (FROM sightings SEMI JOIN asked USING (article_id))
                USING (article_id)"""
            )
            doomed = current.ask("FROM doomed").cast(tables.ERASED)
            exports = current.rows(
                """SELECT DISTINCT batch_id, export_file AS file, assigned FROM items
                SEMI JOIN doomed USING (content_hash) WHERE queue != 'override' ORDER BY ALL"""
            )
            kinds = (*lookup.WITH_TEXT, "scores")
            groups = [runs.table_files(workspace, name, runs.ids(workspace)) for name in kinds]
            groups.append(reviews.paths(workspace, reviews.BATCHES))
            paths = [path for group in groups for path in _holding(current, group)]
        reviews.add(workspace, reviews.ERASED, doomed)
        contents = strings.whole(doomed["content_hash"].drop_null())

        def theirs(table: pa.Table) -> Any:
            return pc.or_(
                pc.is_in(table["article_id"], ids), pc.is_in(table["content_hash"], contents)
            )

        for path in paths:
            _blank(workspace, path, lambda name: name not in OURS, theirs)
    unknown = doomed.filter(doomed["content_hash"].is_null())["article_id"].to_pylist()
    return {
        "erased": ids.to_pylist(),
        "in_no_run": unknown,
        "exports": exports,
        "models": _models_with(workspace, ids, contents),
    }


def prunable(project: Project, days: float) -> list[dict[str, Any]]:
    expiry = project.settings.review.expire_days
    if days < expiry:
        raise InputError(
            f"Runs younger than review.expire_days ({expiry:g}) may hold articles that wait for "
            "review. Prune older ones, or lower that setting."
        )
    folders = (project.workspace / "runs" / run_id for run_id in _older_than(project, days))
    return [
        {
            "run_id": folder.name,
            "bytes": sum(p.stat().st_size for p in folder.rglob("*") if p.is_file()),
        }
        for folder in folders
    ]


def prune(project: Project, run_ids: Sequence[str]) -> None:
    """Drop the runs, but for their summaries and the rows of articles that people have read."""
    workspace = project.workspace
    with workspace.lock("scoring"), workspace.lock(reviews.LOCK), workspace.scratch() as scratch:
        rows = scan(runs.table_files(workspace, "scores", run_ids))
        with snapshot.opened(workspace, project.settings.review) as current:
            kept = current.copy(
                f"""SELECT {", ".join(sightings.SCHEMA.names)} FROM {rows} WHERE article_id IN (
                    SELECT article_id FROM sightings WHERE content_hash IN (
                        SELECT content_hash FROM items UNION SELECT content_hash FROM verdicts))""",
                scratch / "kept",
            )
        number = reviews.upcoming(workspace, sightings.KEPT)
        files.commit(kept, reviews.path(workspace, sightings.KEPT, number))
        for run_id in run_ids:
            with files.replacing(workspace / runs.PRUNED / f"{run_id}.json", scratch) as draft:
                draft.write_bytes((workspace / "runs" / run_id / runs.SUMMARY).read_bytes())
            files.retire(workspace / "runs" / run_id, scratch)
        if (workspace / sightings.CACHE).exists():
            files.retire(workspace / sightings.CACHE, scratch)
