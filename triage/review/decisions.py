"""What the state says: decisions, status and history."""

from datetime import datetime
from pathlib import Path
from typing import Any

from triage.errors import InputError
from triage.project import Project
from triage.state import history as histories
from triage.state import snapshot
from triage.state import status as statuses
from triage.state.snapshot import State, scan
from triage.workspace import delivery, files, reviews

FORMATS = {".parquet": "parquet", ".csv": "csv", ".jsonl": "json", ".json": "json, ARRAY true"}
SENT = "notes/decisions-sent.parquet"
DECISIONS = ("promote", "suppress", "pending", "normal")


def _counts(current: State, path: Path) -> dict[str, int]:
    counted = current.rows(f"SELECT decision, count(*) AS n FROM {scan([path])} GROUP BY ALL")
    counts = dict.fromkeys(DECISIONS, 0) | {row["decision"]: row["n"] for row in counted}
    return {"rows": sum(counts.values())} | counts


def write(project: Project, place: str, since: datetime | None = None) -> dict[str, Any]:
    """Write each article's decision. `as_of` in the result is the `since` of the next call."""
    workspace, suffix = project.workspace, Path(delivery.name(place)).suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"{place} must end in one of {', '.join(FORMATS)}.")
    delivery.check(place)
    project.check_has_runs()
    with (
        workspace.scratch() as scratch,
        snapshot.opened(workspace, project.settings.review) as current,
    ):
        built = current.copy(current.decisions(since), scratch / "decisions.parquet")
        counts = _counts(current, built)
        if suffix != ".parquet":
            built = current.copy(
                f"FROM {scan([built])}", built.with_suffix(suffix), FORMATS[suffix]
            )
        delivery.deliver(place, built)
    return {"path": place} | counts | {"since": since, "as_of": current.now}


def send_changes(project: Project, place: str) -> dict[str, Any]:
    """Write the decisions that differ from what the last call sent, if there are any.

    Going by what was sent, not by a time, holds even after a prune or a change of settings.
    """
    workspace = project.workspace
    with (
        workspace.scratch() as scratch,
        snapshot.opened(workspace, project.settings.review) as current,
    ):
        now = current.copy(
            f"FROM ({current.decisions(None)}) WHERE decision != 'normal'", scratch / "now"
        )
        sent = (
            scan([workspace / SENT])
            if (workspace / SENT).exists()
            else f"(FROM {scan([now])} LIMIT 0)"
        )
        changes = current.copy(
            f"""SELECT article_id, coalesce(now.decision, 'normal') AS decision
            FROM {scan([now])} AS now FULL JOIN {sent} AS sent USING (article_id)
            WHERE now.decision IS DISTINCT FROM sent.decision""",
            scratch / "changes",
        )
        counts = _counts(current, changes)
        if counts["rows"]:
            delivery.deliver(place, changes)
            files.commit(now, workspace / SENT)
    return {"path": place if counts["rows"] else None} | counts


def status(project: Project) -> dict[str, Any]:
    project.check_has_runs()
    with snapshot.opened(project.workspace, project.settings.review) as current:
        last = reviews.upcoming(project.workspace, reviews.BATCHES) - 1
        return statuses.status(current) | {"last_batch": last or None}


def history(project: Project, article_id: str) -> dict[str, Any]:
    project.check_has_runs()
    with snapshot.opened(project.workspace, project.settings.review) as current:
        return histories.history(current, article_id)
