"""What the state says: decisions, status and history."""

from datetime import datetime
from pathlib import Path
from typing import Any

from triage.errors import InputError
from triage.review import history as histories
from triage.review import state
from triage.review import status as statuses
from triage.review.state import literal, scan
from triage.steps import targets
from triage.steps.site import Site
from triage.workspace import reviews

FORMATS = {".parquet": "parquet", ".csv": "csv", ".jsonl": "json", ".json": "json, ARRAY true"}
DECISIONS = ("promote", "suppress", "pending", "normal")


def write(
    site: Site, place: str, since: datetime | None = None, *, skip_empty: bool = False
) -> dict[str, Any]:
    """Write each article's decision. `as_of` in the result is the `since` of the next call."""
    workspace, suffix = site.workspace, Path(targets.name(place)).suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"{place} must end in one of {', '.join(FORMATS)}.")
    targets.check(place)
    site.check_has_runs()
    with workspace.scratch() as scratch, state.opened(workspace, site.settings.review) as current:
        built = scratch / "decisions.parquet"
        current.db.execute(
            f"COPY ({current.decisions(since)}) TO {literal(built)} (FORMAT parquet)"
        )
        counted = current.rows(f"SELECT decision, count(*) AS n FROM {scan([built])} GROUP BY ALL")
        counts = dict.fromkeys(DECISIONS, 0) | {row["decision"]: row["n"] for row in counted}
        if suffix != ".parquet":
            copy = f"COPY (FROM {scan([built])}) TO {literal(built := built.with_suffix(suffix))}"
            current.db.execute(f"{copy} (FORMAT {FORMATS[suffix]})")
        written = bool(counted) or not skip_empty
        if written:
            targets.deliver(place, built)
    times = {"since": since, "as_of": current.now}
    return {"path": place if written else None, "rows": sum(counts.values())} | counts | times


def status(site: Site) -> dict[str, Any]:
    site.check_has_runs()
    with state.opened(site.workspace, site.settings.review) as current:
        last = reviews.upcoming(site.workspace, reviews.BATCHES) - 1
        return statuses.status(current) | {"last_batch": last or None}


def history(site: Site, article_id: str) -> dict[str, Any]:
    site.check_has_runs()
    with state.opened(site.workspace, site.settings.review) as current:
        return histories.history(current, article_id)
