"""Writes the report."""

from triage.dashboard.alerts import Alert
from triage.operations import dashboard
from triage.pages import report
from triage.project import Project
from triage.records import Record
from triage.workspace import delivery, models


class ReportResult(Record):
    path: str
    alerts: list[Alert]


def write(project: Project, place: str) -> ReportResult:
    workspace = project.workspace
    delivery.check(place)
    built = dashboard.build(project, exact=True)
    wrong = dashboard.current_alerts(built) + dashboard.troubles(project)
    live = models.live_id(workspace)
    card = models.card(workspace, live) if live else None
    page = report.page(
        built, [one.message for one in wrong], card, project.settings, workspace.clock()
    )
    with workspace.scratch() as scratch:
        (scratch / "report.html").write_text(page, "utf-8")
        delivery.deliver(place, scratch / "report.html")
    return ReportResult(path=place, alerts=wrong)
