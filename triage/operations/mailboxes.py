"""A scheduled run's inbox of verdicts, and its outbox of batches and decisions."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from triage.ingest import sources
from triage.ingest.sources import Source
from triage.project import Project
from triage.records import Record
from triage.review import decisions, export, verdicts
from triage.review.decisions import Sent
from triage.review.export import ExportResult
from triage.settings import Files
from triage.state import snapshot, votes
from triage.workspace import delivery, reviews, runs


class Outbox(Record):
    """What a run put there."""

    batch: ExportResult | None
    decisions: Sent


def new_in_inbox(project: Project) -> list[Source]:
    inbox, seen = project.settings.review.inbox, project.workspace.recall("inbox")
    if not inbox:
        return []
    delivery.make_folder(inbox)
    found = sources.find([inbox], missing_ok=True)
    return [source for source in found if seen.get(source.path) != source.stamp]


def take_verdicts(project: Project) -> verdicts.ImportResult | None:
    """Files stay where they are. One that could not be read at all is tried again."""
    found = new_in_inbox(project)
    if not found or not project.has_runs():
        return None
    result = verdicts.import_files(project, found, Files())
    unread = {problem.file for problem in result.problems if problem.row is None}
    read = {source.path: source.stamp for source in found if source.path not in unread}
    project.workspace.remember("inbox", project.workspace.recall("inbox") | read)
    return result


def _midnight(project: Project) -> datetime:
    local = project.workspace.clock().astimezone(ZoneInfo(project.settings.schedule.timezone))
    return local.replace(hour=0, minute=0, second=0, microsecond=0)


def _situation(project: Project) -> list[Any]:
    """While this stays the same, the outbox has nothing to gain."""
    kept, review = runs.ids(project.workspace), project.settings.review
    return [
        str(_midnight(project).date()),
        *kept[:1],
        *kept[-1:],
        *reviews.version(project.workspace),
        review.model_dump_json(),
    ]


def outbox_is_due(project: Project) -> bool:
    wanted = bool(project.settings.review.outbox) and project.has_runs()
    return wanted and project.workspace.recall("outbox").get("situation") != _situation(project)


def _room(project: Project) -> int:
    """Today's capacity, less what went out today and what reviewers still have from before."""
    with snapshot.opened(project.workspace, project.settings.review, articles=False) as state:
        return project.settings.review.capacity - votes.workload(state, _midnight(project))


def fill_outbox(project: Project) -> Outbox | None:
    workspace, review = project.workspace, project.settings.review
    if not review.outbox or not outbox_is_due(project):
        return None
    delivery.make_folder(review.outbox)
    stamp, batch = f"{workspace.clock():%Y%m%dT%H%M%S%fZ}", None
    if (room := _room(project)) > 0:
        name = f"batch-{reviews.upcoming(workspace, reviews.BATCHES):05}.{review.format}"
        place = delivery.within(review.outbox, name)
        batch = export.export(project, place, size=room, skip_empty=True)
    situation = _situation(project)
    place = delivery.within(review.outbox, f"decisions-{stamp}.parquet")
    changes = decisions.send_changes(project, place)
    workspace.remember("outbox", {"situation": situation})
    return Outbox(batch=batch if batch and batch.rows else None, decisions=changes)
