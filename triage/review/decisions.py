"""What the state says: decisions, status and history."""

from datetime import datetime
from pathlib import Path

from triage.errors import InputError
from triage.project import Project
from triage.state import decisions, snapshot
from triage.state import history as histories
from triage.state import status as statuses
from triage.workspace import delivery, files

SENT = "notes/decisions-sent.parquet"


class Sent(decisions.Counts):
    path: str | None  # None if nothing had changed


class DecisionsResult(decisions.Counts):
    path: str
    since: datetime | None
    as_of: datetime  # the `since` of the next call


def write(project: Project, place: str, since: datetime | None = None) -> DecisionsResult:
    """Write each article's decision, or those that have changed `since`."""
    workspace, suffix = project.workspace, Path(delivery.name(place)).suffix.lower()
    if suffix not in decisions.FORMATS:
        raise InputError(f"{place} must end in one of {', '.join(decisions.FORMATS)}.")
    delivery.check(place)
    project.check_has_runs()
    with (
        workspace.scratch() as scratch,
        snapshot.opened(workspace, project.settings.review) as state,
    ):
        built = decisions.write(state, scratch / "decisions.parquet", since)
        counts = decisions.counts(state, built)
        delivery.deliver(place, decisions.converted(state, built, suffix))
    return DecisionsResult(**counts.fields(), path=place, since=since, as_of=state.now)


def send_changes(project: Project, place: str) -> Sent:
    """Write the decisions that differ from what the last call sent, if there are any.

    Going by what was sent, not by a time, holds even after a prune or a change of settings.
    """
    workspace = project.workspace
    with (
        workspace.scratch() as scratch,
        snapshot.opened(workspace, project.settings.review) as state,
    ):
        now, changes = decisions.write_changes(state, workspace / SENT, scratch)
        counts = decisions.counts(state, changes)
        if counts.rows:
            delivery.deliver(place, changes)
            files.commit(now, workspace / SENT)
    return Sent(**counts.fields(), path=place if counts.rows else None)


def status(project: Project) -> statuses.Status:
    project.check_has_runs()
    with snapshot.opened(project.workspace, project.settings.review) as state:
        return statuses.status(state)


def history(project: Project, article_id: str) -> histories.History:
    project.check_has_runs()
    with snapshot.opened(project.workspace, project.settings.review) as state:
        return histories.history(state, article_id)
