"""A scheduled run's inbox of verdicts, and its outbox of batches and decisions."""

import re
from datetime import datetime
from typing import Any

from triage.ingest import listing
from triage.ingest.sources import Source
from triage.operations import sending
from triage.operations.sending import Sent
from triage.project import Project
from triage.records import Record
from triage.review import export, sheets, verdicts
from triage.review.export import ExportResult
from triage.settings import Files
from triage.state import snapshot, votes
from triage.workspace import delivery, reviews, runs, timeline

BATCH_NAME = re.compile(r"batch-(\d{5})(?!\d)")


class Outbox(Record):
    """What a run put there."""

    batch: ExportResult | None
    decisions: Sent


def new_in_inbox(project: Project) -> list[Source]:
    inbox, seen = project.settings.review.inbox, project.workspace.recall("inbox")
    if not inbox:
        return []
    delivery.make_folder(inbox)
    found = listing.find([inbox], missing_ok=True)
    # The inbox may be the outbox too.
    is_shared = inbox == project.settings.review.outbox
    returned = (one for one in found if not sending.NAME.fullmatch(delivery.name(one.path)))
    returned = (one for one in returned if not (is_shared and sheets.is_page(one.path)))
    return [source for source in returned if seen.get(source.path) != source.stamp]


def take_verdicts(project: Project) -> verdicts.ImportResult | None:
    """Files stay where they are. One with any problem is tried again, and so stays reported."""
    found = new_in_inbox(project)
    if not found or not (project.has_runs() or project.has_batches()):
        return None
    result = verdicts.import_files(project, found, Files())
    wrong = {problem.file for problem in result.problems}
    read = {source.path: source.stamp for source in found if source.path not in wrong}
    project.workspace.remember("inbox", project.workspace.recall("inbox") | read)
    return result


def _midnight(project: Project) -> datetime:
    return project.settings.schedule.midnight_before(project.workspace.clock())


def _situation(project: Project) -> list[Any]:
    """While this stays the same, the outbox has nothing to gain."""
    workspace, review = project.workspace, project.settings.review
    time, ledger = timeline.read(workspace), runs.ledger(workspace)
    return [
        str(_midnight(project).date()),
        runs.last(workspace),
        timeline.expired_through(workspace, time, ledger, review.expire_days),
        *reviews.version(workspace),
        review.model_dump_json(),
    ]


def outbox_is_due(project: Project) -> bool:
    workspace, outbox = project.workspace, project.settings.review.outbox
    if not outbox or not project.has_runs():
        return False
    changed = workspace.recall("outbox").get("situation") != _situation(project)
    return changed or sending.is_in_doubt(workspace, outbox)


def _room(project: Project) -> int:
    """Today's capacity, less what went out today and what reviewers still have from before."""
    with snapshot.opened(project.workspace, project.settings.review, articles=False) as state:
        return project.settings.review.capacity - votes.workload(state, _midnight(project))


def _top_up(project: Project, outbox: str) -> ExportResult | None:
    """Its number is past those in the mailboxes, which after a restore are past the workspace's."""
    if (room := _room(project)) <= 0:
        return None
    review = project.settings.review
    names = [name for folder in {outbox, review.inbox or outbox} for name in delivery.names(folder)]
    taken = [int(found[1]) for found in map(BATCH_NAME.match, names) if found]
    number = max([reviews.last(project.workspace, reviews.BATCHES), *taken]) + 1
    place = delivery.within(outbox, f"batch-{number:05}.{review.format}")
    batch = export.export(project, place, size=room, skip_empty=True, least_number=number)
    return batch if batch.rows else None


def fill_outbox(project: Project) -> Outbox | None:
    workspace, outbox = project.workspace, project.settings.review.outbox
    if not outbox or not outbox_is_due(project):
        return None
    delivery.make_folder(outbox)
    for pattern in ("batch-*", "decisions-*"):
        delivery.clear_drafts(outbox, pattern)
    finished = export.finish_interrupted(project)
    batch, situation = _top_up(project, outbox), _situation(project)
    changes = sending.send_changes(project, outbox)
    workspace.remember("outbox", {"situation": situation})
    return Outbox(batch=batch or finished, decisions=changes)
