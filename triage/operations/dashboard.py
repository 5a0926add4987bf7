"""Rebuilds dashboard/ after anything has changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from triage.dashboard import alerts, figures, prometheus
from triage.dashboard.alerts import Alert
from triage.dashboard.schemas import TABLES
from triage.errors import InputError, TransientError, without_cells
from triage.progress import log
from triage.project import Project
from triage.state import reviewers, snapshot, status
from triage.state.reviewers import Reviewer
from triage.state.status import BatchRate
from triage.workspace import delivery, files, models, reviews, runs
from triage.workspace.folder import Workspace
from triage.workspace.summary import Measure

# Past this many scored rows, counting the backlog would hold up a quick command.
QUICK_ROWS = 500_000
MOST_PROBLEMS = 20
Rows = list[dict[str, Any]]


@dataclass
class _OfState:
    queues: Rows  # as counted now, or else when they last were
    rates: Sequence[BatchRate] = ()
    reviewers: Sequence[Reviewer] = ()
    by_rule: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    grounds: Rows = field(default_factory=list)


def _of_state(project: Project, ledger: pa.Table, count: bool) -> _OfState:
    count = count or (pc.sum(ledger["scored"]).as_py() or 0) <= QUICK_ROWS
    queues = (
        [] if count else [r for r in table(project.workspace, "queues").to_pylist() if r["exact"]]
    )
    if not count and not reviews.paths(project.workspace, reviews.BATCHES):
        return _OfState(queues)
    with snapshot.opened(project.workspace, project.settings.review, articles=count) as state:
        if count:
            stamp, backlogs = {"as_of": state.now, "exact": True}, status.backlogs(state)
            queues = [one.plain() | stamp | {"queue": name} for name, one in backlogs.items()]
        if not reviews.paths(project.workspace, reviews.BATCHES):
            return _OfState(queues)
        rates, by_rule = status.rates(state, by_batch=True), status.verdicts_by_rule(state)
        return _OfState(queues, rates, reviewers.agreement(state), by_rule, status.grounds(state))


def build(project: Project, *, exact: bool = False) -> dict[str, pa.Table]:
    workspace = project.workspace
    with workspace.lock("rebuilding the dashboard"), workspace.scratch() as scratch:
        ledger = runs.ledger(workspace)
        found = _of_state(project, ledger, exact)
        work = sum(queue["days_of_work"] for queue in found.queues) if found.queues else None
        latest = alerts.of_reviews(work, found.rates, project.settings.review)
        built = figures.of_runs(ledger, latest + alerts.of_reviewers(found.reviewers))
        for name, rows in (
            ("queues", found.queues),
            ("reviews", [rate.plain() for rate in found.rates]),
            ("reviewers", [one.plain() for one in found.reviewers]),
            ("grounds", found.grounds),
            ("rules", figures.of_rules(ledger, found.by_rule)),
            ("models", models.listing(workspace).plain()["models"]),
        ):
            built[name] = pa.Table.from_pylist(rows, TABLES[name])
        for name, table in built.items():
            with files.replacing(workspace / "dashboard" / f"{name}.parquet", scratch) as draft:
                files.write_table(table, draft)
        with files.replacing(workspace / "dashboard/metrics.prom", scratch) as draft:
            draft.write_bytes(prometheus.text(built, troubles(project)))
        if target := project.settings.dashboard.target:
            delivery.make_folder(target)
            for name in (*(f"{name}.parquet" for name in built), "metrics.prom"):
                (scratch / name).write_bytes((workspace / "dashboard" / name).read_bytes())
                delivery.deliver(delivery.within(target, name), scratch / name)
    return built


def last_problems(project: Project) -> list[Alert]:
    return [Alert(**one) for one in project.workspace.recall("last-run").get("problems", [])]


def note_problems(project: Project, problems: Sequence[Alert]) -> None:
    """Show a run's problems in place of those of the run before."""
    if problems or last_problems(project):
        noted = [one.plain() for one in problems[:MOST_PROBLEMS]]
        project.workspace.remember("last-run", {"problems": noted})
        refresh(project)


def forget_cells(project: Project) -> None:
    """The last run's problems may quote an article that has now been erased."""
    if problems := last_problems(project):
        noted = [one.changed(message=without_cells(one.message)).plain() for one in problems]
        project.workspace.remember("last-run", {"problems": noted})


def troubles(project: Project) -> list[Alert]:
    """What is wrong besides the measures: the last run's problems, and a model that was worse."""
    found, listed = last_problems(project), models.listing(project.workspace).models
    for newest in listed[-1:]:
        if newest.kept_aside and not newest.live and not any(model.pinned for model in listed):
            found.append(kept_aside(newest.model_id, newest.kept_aside))
    return found


def kept_aside(model_id: str, why: str | None) -> Alert:
    return Alert(measure="model_kept_aside", message=f"Model {model_id} is kept aside: {why}.")


def current_alerts(workspace: Workspace, built: dict[str, pa.Table]) -> list[Alert]:
    """The last run's alerts, with those of the backlog and the reviews."""
    drift, last = built["drift"], built["runs"]["run_id"][-1:].to_pylist()
    odd = [one["reviewer"] for one in built["reviewers"].to_pylist() if one["stands_out"]]
    return [
        alerts.with_culprits(
            alerts.raised(Measure(**row), run_id), runs.summary(workspace, run_id), odd
        )
        for row in drift.filter(drift["alert"]).to_pylist()
        if (run_id := row.pop("run_id")) in last
    ]


def refresh(project: Project, *, exact: bool = False) -> list[Alert]:
    """Returns the alerts. The command's own work is committed by now, so nothing here fails it."""
    try:
        return current_alerts(project.workspace, build(project, exact=exact))
    except (OSError, InputError, TransientError) as error:
        log.warning("The dashboard's tables are out of date until the next command: %s", error)
        return []


def table(workspace: Workspace, name: str) -> pa.Table:
    """As last built."""
    path = workspace / "dashboard" / f"{name}.parquet"
    return files.read_table(path) if path.exists() else TABLES[name].empty_table()
