"""A scheduled run's inbox of verdicts, and its outbox of batches and decisions."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from triage.ingest import sources
from triage.ingest.sources import Source
from triage.review import state
from triage.settings import Files
from triage.steps import decisions, export, targets, verdicts
from triage.steps.site import Site
from triage.workspace import reviews, runs


def new_in_inbox(site: Site) -> list[Source]:
    inbox, seen = site.settings.review.inbox, site.workspace.recall("inbox")
    if not inbox:
        return []
    targets.make_folder(inbox)
    found = sources.find([inbox], missing_ok=True)
    return [source for source in found if seen.get(source.path) != source.stamp]


def take_verdicts(site: Site) -> dict[str, Any] | None:
    """Files stay where they are. One that could not be read at all is tried again."""
    found = new_in_inbox(site)
    if not found or not site.has_runs():
        return None
    result = verdicts.import_files(site, found, Files())
    unread = {problem["file"] for problem in result["problems"] if problem["row"] is None}
    read = {source.path: source.stamp for source in found if source.path not in unread}
    site.workspace.remember("inbox", site.workspace.recall("inbox") | read)
    return result


def _midnight(site: Site) -> datetime:
    local = site.workspace.clock().astimezone(ZoneInfo(site.settings.schedule.timezone))
    return local.replace(hour=0, minute=0, second=0, microsecond=0)


def _situation(site: Site) -> list[Any]:
    """While this stays the same, the outbox has nothing to gain."""
    kept, review = runs.ids(site.workspace), site.settings.review
    return [
        str(_midnight(site).date()),
        *kept[:1],
        *kept[-1:],
        *reviews.version(site.workspace),
        review.model_dump_json(),
    ]


def outbox_is_due(site: Site) -> bool:
    wanted = bool(site.settings.review.outbox) and site.has_runs()
    return wanted and site.workspace.recall("outbox").get("situation") != _situation(site)


def _room(site: Site) -> int:
    """Today's capacity, less what went out today and what reviewers still hold from before."""
    with state.opened(site.workspace, site.settings.review, articles=False) as current:
        [load] = current.rows(
            """SELECT count(*) AS n FROM items WHERE queue != 'override' AND (
                exported_at >= ?::TIMESTAMPTZ OR exported_at > present() - patience()
                AND review_id NOT IN (SELECT review_id FROM verdicts WHERE NOT override))""",
            _midnight(site).isoformat(),
        )
    return site.settings.review.capacity - load["n"]


def fill_outbox(site: Site) -> dict[str, Any] | None:
    workspace, review = site.workspace, site.settings.review
    if not review.outbox or not outbox_is_due(site):
        return None
    targets.make_folder(review.outbox)
    stamp, batch = f"{workspace.clock():%Y%m%dT%H%M%S%fZ}", None
    if (room := _room(site)) > 0:
        name = f"batch-{reviews.upcoming(workspace, reviews.BATCHES):05}.{review.format}"
        batch = export.export(site, targets.within(review.outbox, name), size=room, skip_empty=True)
    situation = _situation(site)
    changes = decisions.send_changes(
        site, targets.within(review.outbox, f"decisions-{stamp}.parquet")
    )
    workspace.remember("outbox", {"situation": situation})
    return {"batch": batch if batch and batch["rows"] else None, "decisions": changes}
