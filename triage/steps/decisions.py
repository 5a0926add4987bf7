"""What the state says: decisions, status and history."""

from datetime import datetime
from pathlib import Path
from typing import Any

from triage.errors import InputError
from triage.review import history as histories
from triage.review import state
from triage.review import status as statuses
from triage.review.state import State, scan
from triage.steps import targets
from triage.steps.site import Site
from triage.workspace import files, reviews

FORMATS = {".parquet": "parquet", ".csv": "csv", ".jsonl": "json", ".json": "json, ARRAY true"}
SENT = "notes/decisions-sent.parquet"
DECISIONS = ("promote", "suppress", "pending", "normal")


def _counts(current: State, path: Path) -> dict[str, int]:
    counted = current.rows(f"SELECT decision, count(*) AS n FROM {scan([path])} GROUP BY ALL")
    counts = dict.fromkeys(DECISIONS, 0) | {row["decision"]: row["n"] for row in counted}
    return {"rows": sum(counts.values())} | counts


def write(site: Site, place: str, since: datetime | None = None) -> dict[str, Any]:
    """Write each article's decision. `as_of` in the result is the `since` of the next call."""
    workspace, suffix = site.workspace, Path(targets.name(place)).suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"{place} must end in one of {', '.join(FORMATS)}.")
    targets.check(place)
    site.check_has_runs()
    with workspace.scratch() as scratch, state.opened(workspace, site.settings.review) as current:
        built = current.copy(current.decisions(since), scratch / "decisions.parquet")
        counts = _counts(current, built)
        if suffix != ".parquet":
            built = current.copy(
                f"FROM {scan([built])}", built.with_suffix(suffix), FORMATS[suffix]
            )
        targets.deliver(place, built)
    return {"path": place} | counts | {"since": since, "as_of": current.now}


def send_changes(site: Site, place: str) -> dict[str, Any]:
    """Write the decisions that differ from what the last call sent, if there are any.

    Going by what was sent, not by a time, holds even after a prune or a change of settings.
    """
    workspace = site.workspace
    with workspace.scratch() as scratch, state.opened(workspace, site.settings.review) as current:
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
            targets.deliver(place, changes)
            files.commit(now, workspace / SENT)
    return {"path": place if counts["rows"] else None} | counts


def status(site: Site) -> dict[str, Any]:
    site.check_has_runs()
    with state.opened(site.workspace, site.settings.review) as current:
        last = reviews.upcoming(site.workspace, reviews.BATCHES) - 1
        return statuses.status(current) | {"last_batch": last or None}


def history(site: Site, article_id: str) -> dict[str, Any]:
    site.check_has_runs()
    with state.opened(site.workspace, site.settings.review) as current:
        return histories.history(current, article_id)
