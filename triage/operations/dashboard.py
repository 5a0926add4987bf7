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
from triage.project import Project
from triage.state import snapshot, status
from triage.workspace import delivery, files, models, reviews, runs

# Past this many scored rows, counting the backlog would hold up a quick command.
QUICK_ROWS = 500_000
Rows = list[dict[str, Any]]


def _carried_forward(project: Project, ledger: pa.Table) -> Rows:
    """The last count, plus what runs have queued since, less what has been handed out since."""
    workspace, result = project.workspace, []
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
        result.append(row | moved | {"days_of_work": backlog / project.settings.review.capacity})
    return [row | {"as_of": workspace.clock()} for row in result]


def _of_state(project: Project, ledger: pa.Table, exact: bool) -> tuple[Rows, Rows]:
    exact = exact or (pc.sum(ledger["scored"]).as_py() or 0) <= QUICK_ROWS
    if not exact and not reviews.paths(project.workspace, reviews.BATCHES):
        return _carried_forward(project, ledger), []
    with snapshot.opened(project.workspace, project.settings.review, articles=exact) as current:
        measures = status.measures(current, by_batch=True)
        if not exact:
            return _carried_forward(project, ledger), measures
        stamp = {"as_of": current.now, "exact": True}
        return [
            row | stamp | {"queue": name} for name, row in status.queues(current).items()
        ], measures


def build(project: Project, *, exact: bool = False) -> dict[str, pa.Table]:
    workspace = project.workspace
    with workspace.lock("rebuilding the dashboard"), workspace.scratch() as scratch:
        ledger = runs.ledger(workspace)
        queues, measures = _of_state(project, ledger, exact)
        built = figures.of_runs(
            ledger, alerts.of_reviews(queues, measures, project.settings.review)
        )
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
            draft.write_bytes(prometheus.text(built, troubles(project, built)))
        if target := project.settings.dashboard.target:
            delivery.make_folder(target)
            for name in (*(f"{name}.parquet" for name in built), "metrics.prom"):
                (scratch / name).write_bytes((workspace / "dashboard" / name).read_bytes())
                delivery.deliver(delivery.within(target, name), scratch / name)
    return built


def troubles(project: Project, built: dict[str, pa.Table]) -> Rows:
    """What is wrong besides the measures: the last run's problems, and a model that was worse."""
    found = project.workspace.recall("last-run").get("problems", [])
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


def refresh(project: Project, *, exact: bool = False) -> Rows:
    """Returns the alerts. The command's own work is committed by now, so nothing here fails it."""
    try:
        return current_alerts(build(project, exact=exact))
    except (OSError, InputError, TransientError) as error:
        log.warning("The dashboard's tables are out of date until the next command: %s", error)
        return []


def headline(project: Project) -> dict[str, Rows]:
    """The queues and the live model, as last built."""
    path = project.workspace / "dashboard/queues.parquet"
    live = [row for row in models.listing(project.workspace) if row["live"]]
    return {"queues": files.read_table(path).to_pylist() if path.exists() else [], "live": live}
