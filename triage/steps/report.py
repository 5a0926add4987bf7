"""Writes the report."""

from typing import Any

from triage.pages import report
from triage.steps import dashboard, targets
from triage.steps.site import Site
from triage.workspace import models


def write(site: Site, place: str) -> dict[str, Any]:
    workspace = site.workspace
    targets.check(place)
    built = dashboard.build(site, exact=True)
    wrong = dashboard.current_alerts(built) + dashboard.troubles(site, built)
    live = models.live_id(workspace)
    card = models.card(workspace, live) if live else None
    page = report.page(
        built, [one["message"] for one in wrong], card, site.settings, workspace.clock()
    )
    with workspace.scratch() as scratch:
        (scratch / "report.html").write_text(page, "utf-8")
        targets.deliver(place, scratch / "report.html")
    return {"path": place, "alerts": wrong}
