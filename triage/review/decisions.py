"""What the state says: decisions, status and history."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from triage.errors import InputError
from triage.project import Project
from triage.state import checkpoints, decisions, snapshot
from triage.state import history as histories
from triage.state import status as statuses
from triage.state.checkpoints import Checkpoint
from triage.state.snapshot import State
from triage.workspace import delivery

UNSURE_FOR = timedelta(days=3)  # after a restore, while the runs catch up


class DecisionsResult(decisions.Counts):
    path: str
    since: datetime | None
    as_of: datetime  # the `since` of the next call


def changes_since(
    state: State, path: Path, before: Sequence[Checkpoint] | None, told: Sequence[Path] = ()
) -> Checkpoint:
    """Write what a site lacks that was last told one of the checkpoints `before`. If None, it is
    not known what it was told, but for the files `told`, so it gets everything."""
    if before is None:
        decisions.write_all(state, path, told)
        return Checkpoint(point=state.point, unsure_until=state.now + UNSURE_FOR)
    until = max((one.unsure_until for one in before if one.unsure_until), default=None)
    decisions.write_changes(state, path, [one.point for one in before], unsure=bool(until))
    return Checkpoint(
        point=state.point, unsure_until=until if until and until > state.now else None
    )


def _at(state: State, since: datetime) -> list[Checkpoint] | None:
    if known := checkpoints.find(state.workspace, since):
        return [known]
    return (
        None if checkpoints.is_ours(since) else [Checkpoint(point=decisions.point_at(state, since))]
    )


def write(project: Project, place: str, since: datetime | None = None) -> DecisionsResult:
    """Write each article's decision, or those that have changed `since`."""
    workspace, suffix = project.workspace, Path(delivery.name(place)).suffix.lower()
    if suffix not in decisions.FORMATS:
        raise InputError(f"{place} must end in one of {', '.join(decisions.FORMATS)}.")
    delivery.check(place)
    project.check_has_runs()
    with snapshot.opened(workspace, project.settings.review) as state:
        built, checkpoint = state.scratch / "decisions.parquet", Checkpoint(point=state.point)
        if since:
            checkpoint = changes_since(state, built, _at(state, since))
        else:
            decisions.write_all(state, built)
        counts, as_of = (
            decisions.counts(state, built),
            checkpoints.add(workspace, checkpoint, state.now),
        )
        delivery.deliver(place, decisions.converted(state, built, suffix))
    return DecisionsResult(**counts.fields(), path=place, since=since, as_of=as_of)


def status(project: Project) -> statuses.Status:
    project.check_has_runs()
    with snapshot.opened(project.workspace, project.settings.review) as state:
        return statuses.status(state)


def history(project: Project, article_id: str) -> histories.History:
    project.check_has_runs()
    with snapshot.opened(project.workspace, project.settings.review) as state:
        return histories.history(state, article_id)
