"""What the workspace lets go of with time: expired text, and old runs."""

from collections.abc import Sequence

from triage import tables
from triage.errors import InputError
from triage.operations import breakdowns
from triage.project import Project
from triage.records import Record
from triage.scoring import known_files
from triage.state import retention, snapshot
from triage.workspace import files, reviews, runs, sightings, timeline

EXPIRING = "expiring"  # the note of the runs that the last call found expired


class OldRun(Record):
    run_id: str
    bytes: int


class PruneResult(Record):
    runs: list[OldRun]
    removed: bool


def _older_than(project: Project, days: float) -> list[str]:
    workspace = project.workspace
    if not (kept := runs.ids(workspace)):
        return []
    return sorted(
        {*timeline.read(workspace).runs_older_than(runs.ledger(workspace), days)} & {*kept}
    )


def _expired_with_text(project: Project) -> list[str]:
    done = project.workspace.recall("retention").get("text_dropped_through", "")
    return [run for run in _older_than(project, project.settings.review.expire_days) if run > done]


def is_due(project: Project) -> bool:
    return bool(_expired_with_text(project) or project.workspace.recall(EXPIRING))


def drop_expired_text(project: Project) -> bool:
    """A run loses its text, but not its rows, once two calls in a row have found it expired. One
    alone may have had a wrong clock. Returns whether anything has changed."""
    workspace, expired = project.workspace, _expired_with_text(project)
    noted = workspace.recall(EXPIRING).get("through", "")
    for run_id in (run for run in expired if run <= noted):
        with workspace.lock("scoring"):
            for name in (*tables.QUEUE_TABLES.values(), tables.AUDIT):  # a suspect's never expires
                for path in runs.table_files(workspace, name, [run_id]):
                    workspace.blank(path, "text".__eq__, lambda _: True)
            workspace.remember("retention", {"text_dropped_through": run_id})
    if expired and expired[-1] > noted:
        workspace.remember(EXPIRING, {"through": expired[-1]})
    else:
        workspace.forget(EXPIRING)
    return bool(expired or noted)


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
    """Drop the runs, but for their summaries and what `sightings` keeps of their rows. If this is
    interrupted and run again, some rows are kept twice, which changes nothing."""
    workspace = project.workspace
    with workspace.lock("scoring"), workspace.lock(reviews.LOCK), workspace.scratch() as scratch:
        run_ids = sorted({*run_ids} & {*runs.ids(workspace)})
        known_files.load(workspace)  # while the scores of format 1 can still give fingerprints
        with snapshot.opened(workspace, project.settings.review) as state:
            remains = retention.write_remains(state, run_ids, scratch)
        with workspace.without_readers():
            for kind in (sightings.REVIEWED, sightings.FORGOTTEN):
                number = reviews.upcoming(workspace, kind)
                files.commit(remains[kind], reviews.path(workspace, kind, number))
            files.commit(remains[sightings.CONTINUED], workspace / sightings.CONTINUED)
            for run_id in run_ids:
                breakdowns.keep_rows(workspace, run_id)
                with files.replacing(workspace / runs.PRUNED / f"{run_id}.json", scratch) as draft:
                    draft.write_bytes((workspace / "runs" / run_id / runs.SUMMARY).read_bytes())
                files.retire(workspace / "runs" / run_id, scratch)
            if (workspace / sightings.CACHE).exists():
                files.retire(workspace / sightings.CACHE, scratch)
            sightings.drop_stale_indexes(
                workspace, sightings.groups(workspace, runs.ledger(workspace))
            )
