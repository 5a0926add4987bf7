"""Rebuilds dashboard/ after anything has changed."""

from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from triage import tables
from triage.dashboard import alerts, figures, prometheus
from triage.dashboard.schemas import TABLES
from triage.errors import InputError, TransientError
from triage.progress import log
from triage.review import state, status
from triage.steps import targets
from triage.steps.site import Site
from triage.workspace import files, models, reviews, runs

# Past this many scored rows, counting the backlog would hold up a quick command.
QUICK_ROWS = 500_000
Rows = list[dict[str, Any]]


def _carried_forward(site: Site, ledger: pa.Table) -> Rows:
    """The last count, plus what runs have queued since, less what has been handed out since."""
    workspace, result = site.workspace, []
    last = {}
    with suppress(OSError, pa.ArrowException):
        last = {
            row["queue"]: row
            for row in files.read_table(workspace / "dashboard/queues.parquet").to_pylist()
        }
    for queue in tables.QUEUES:
        row = last.get(queue, {"queue": queue, "backlog": 0, "handed_out": 0, "expired": 0})
        since, handed = row.get("as_of"), 0
        later = ledger.filter(pc.greater(ledger["finished_at"], since)) if since else ledger
        for path in reversed(reviews.paths(workspace, reviews.BATCHES)):
            batch = files.read_table(path, ["exported_at", "queue"]).to_pydict()
            if since and batch["exported_at"][0] <= since:
                break
            handed += batch["queue"].count(queue)
        backlog = max(row["backlog"] + (pc.sum(later[queue]).as_py() or 0) - handed, 0)
        moved = {"backlog": backlog, "handed_out": row["handed_out"] + handed, "exact": False}
        result.append(row | moved | {"days_of_work": backlog / site.settings.review.capacity})
    return [row | {"as_of": workspace.clock()} for row in result]


def _of_state(site: Site, ledger: pa.Table, exact: bool) -> tuple[Rows, Rows]:
    exact = exact or (pc.sum(ledger["scored"]).as_py() or 0) <= QUICK_ROWS
    if not exact and not reviews.paths(site.workspace, reviews.BATCHES):
        return _carried_forward(site, ledger), []
    with state.opened(site.workspace, site.settings.review, articles=exact) as current:
        measures = status.measures(current, by_batch=True)
        if not exact:
            return _carried_forward(site, ledger), measures
        stamp = {"as_of": current.now, "exact": True}
        return [
            row | stamp | {"queue": name} for name, row in status.queues(current).items()
        ], measures


def build(site: Site, *, exact: bool = False) -> dict[str, pa.Table]:
    workspace = site.workspace
    with workspace.lock("rebuilding the dashboard"), workspace.scratch() as scratch:
        ledger = runs.ledger(workspace)
        queues, measures = _of_state(site, ledger, exact)
        built = figures.of_runs(ledger, alerts.of_reviews(queues, measures, site.settings.review))
        for name, rows in (
            ("queues", queues),
            ("reviews", measures),
            ("models", models.listing(workspace)),
        ):
            built[name] = pa.Table.from_pylist(rows, TABLES[name])
        for name, table in built.items():
            with files.replacing(workspace / "dashboard" / f"{name}.parquet", scratch) as draft:
                files.write_table(table, draft)
        with files.replacing(workspace / "dashboard/metrics.prom", scratch) as draft:
            draft.write_bytes(prometheus.text(built, troubles(site, built)))
        if target := site.settings.dashboard.target:
            targets.make_folder(target)
            for name in (*(f"{name}.parquet" for name in built), "metrics.prom"):
                (scratch / name).write_bytes((workspace / "dashboard" / name).read_bytes())
                targets.deliver(targets.within(target, name), scratch / name)
    return built


def troubles(site: Site, built: dict[str, pa.Table]) -> Rows:
    """What is wrong besides the measures: the last run's problems, and a model that was worse."""
    found = site.workspace.recall("last-run").get("problems", [])
    for model in built["models"][-1:].to_pylist():
        if (
            model["kept_aside"]
            and not model["live"]
            and not any(built["models"]["pinned"].to_pylist())
        ):
            found.append(kept_aside(model))
    return found


def kept_aside(card: dict[str, Any]) -> dict[str, str]:
    message = f"Model {card['model_id']} is kept aside: {card['kept_aside']}."
    return {"measure": "model_kept_aside", "message": message}


def current_alerts(built: dict[str, pa.Table]) -> Rows:
    """The last run's alerts, with those of the backlog and the reviews."""
    drift = built["drift"].filter(built["drift"]["alert"]).to_pylist()
    last = built["runs"]["run_id"][-1:].to_pylist()
    return [row | {"message": alerts.message(row)} for row in drift if row["run_id"] in last]


def refresh(site: Site, *, exact: bool = False) -> Rows:
    """Returns the alerts. The command's own work is committed by now, so nothing here fails it."""
    try:
        return current_alerts(build(site, exact=exact))
    except (OSError, InputError, TransientError) as error:
        log.warning("The dashboard's tables are out of date until the next command: %s", error)
        return []


def headline(site: Site) -> dict[str, Rows]:
    """The queues and the live model, as last built."""
    path = site.workspace / "dashboard/queues.parquet"
    live = [row for row in models.listing(site.workspace) if row["live"]]
    return {"queues": files.read_table(path).to_pylist() if path.exists() else [], "live": live}
