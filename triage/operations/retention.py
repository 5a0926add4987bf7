"""What the workspace lets go of with time: expired text, and old runs."""

from collections.abc import Sequence
from datetime import timedelta

import pyarrow.compute as pc

from triage import tables
from triage.errors import InputError
from triage.project import Project
from triage.records import Record
from triage.state import retention, snapshot
from triage.workspace import files, reviews, runs, sightings


class OldRun(Record):
    run_id: str
    bytes: int


class PruneResult(Record):
    runs: list[OldRun]
    removed: bool


def _older_than(project: Project, days: float) -> list[str]:
    ledger = runs.ledger(project.workspace)
    old = pc.less(ledger["finished_at"], project.workspace.clock() - timedelta(days=days))
    return sorted({*ledger["run_id"].filter(old).to_pylist()} & {*runs.ids(project.workspace)})


def expired_runs(project: Project) -> list[str]:
    """The expired runs that still have their text."""
    done = project.workspace.recall("retention").get("text_dropped_through", "")
    return [run for run in _older_than(project, project.settings.review.expire_days) if run > done]


def drop_expired_text(project: Project) -> int:
    """Returns the number of runs that lost it. Their rows stay."""
    workspace, expired = project.workspace, expired_runs(project)
    for run_id in expired:
        with workspace.lock("scoring"):
            for name in (*tables.QUEUE_TABLES.values(), tables.AUDIT):  # a suspect's never expires
                for path in runs.table_files(workspace, name, [run_id]):
                    workspace.blank(path, lambda column: column == "text")
            workspace.remember("retention", {"text_dropped_through": run_id})
    return len(expired)


def prunable(project: Project, days: float) -> list[OldRun]:
    expiry = project.settings.review.expire_days
    if days < expiry:
        raise InputError(
            f"Runs younger than review.expire_days ({expiry:g}) may hold articles that wait for "
            "review. Prune older ones, or lower that setting."
        )
    folders = (project.workspace / "runs" / run_id for run_id in _older_than(project, days))
    return [
        OldRun(
            run_id=path.name, bytes=sum(p.stat().st_size for p in path.rglob("*") if p.is_file())
        )
        for path in folders
    ]


def prune(project: Project, run_ids: Sequence[str]) -> None:
    """Drop the runs, but for their summaries and the rows of articles that people have read."""
    workspace = project.workspace
    with workspace.lock("scoring"), workspace.lock(reviews.LOCK), workspace.scratch() as scratch:
        with snapshot.opened(workspace, project.settings.review) as state:
            kept = retention.write_reviewed(state, run_ids, scratch / "kept")
        number = reviews.upcoming(workspace, sightings.KEPT)
        files.commit(kept, reviews.path(workspace, sightings.KEPT, number))
        for run_id in run_ids:
            with files.replacing(workspace / runs.PRUNED / f"{run_id}.json", scratch) as draft:
                draft.write_bytes((workspace / "runs" / run_id / runs.SUMMARY).read_bytes())
            files.retire(workspace / "runs" / run_id, scratch)
        if (workspace / sightings.CACHE).exists():
            files.retire(workspace / sightings.CACHE, scratch)
