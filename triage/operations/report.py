"""Writes the report."""

from triage.dashboard.alerts import Alert
from triage.model import metrics
from triage.model.card import Card
from triage.operations import dashboard
from triage.pages import report
from triage.project import Project
from triage.records import Record
from triage.routing.routes import Thresholds
from triage.training import retraining, thresholds
from triage.workspace import delivery, models
from triage.workspace.folder import Workspace


class ReportResult(Record):
    path: str
    alerts: list[Alert]


def _at_thresholds_in_use(workspace: Workspace, model_id: str) -> Card:
    model, used = models.load(workspace, model_id), thresholds.last_used(workspace)
    own = model.card.validation
    if used is None or used == Thresholds(own.low, own.high):
        return model.card
    return model.card.changed(validation=own.changed(**metrics.routed(model.validation(), used)))


def write(project: Project, place: str) -> ReportResult:
    workspace = project.workspace
    delivery.check(place)
    built = dashboard.build(project, exact=True)
    wrong = dashboard.current_alerts(workspace, built) + dashboard.troubles(project)
    live = models.live_id(workspace)
    card = _at_thresholds_in_use(workspace, live) if live else None
    page = report.page(
        built,
        [one.message for one in wrong],
        card,
        project.settings,
        workspace.clock(),
        retraining.labels_needed(project),
    )
    with workspace.scratch() as scratch:
        (scratch / "report.html").write_text(page, "utf-8")
        delivery.deliver(place, scratch / "report.html")
    return ReportResult(path=place, alerts=wrong)
